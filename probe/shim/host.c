#include "host.h"

#include <string.h>

#include "internal.h"

enum { cupti_success = 0, cupti_not_initialized = 15, cupti_multiple_subscribers = 39 };
enum { flush_forced = 1, clock_attribute = 22, driver_calls = 4, runtime_calls = 5, kind_count = 64 };

/* CUpti_SubscriberParams, as in CUPTI 13.2. */
struct subscriber_parameters {
  size_t size;
  const char* name;
  char* old_name;
  size_t old_name_size;
  uint8_t allows_others;
  uint8_t padding[7];
};

/* The activity kinds that the probe uses too: copies, memsets, kernels, calls and graphs. */
static const uint64_t shared_kinds = 0x3e | 1ULL << 10 | 1ULL << 22 | 1ULL << 51;

static uint32_t subscribing, setting_up; /* how many such calls are under way */
static uint64_t kinds;
static bool has_traced; /* a shared kind has been on since the host registered its buffers */
static void* subscriber;
static void* finalized_subscriber;
static bool subscriber_is_alone; /* though it allowed others */
static bool several_subscribers; /* CUPTI allows them, and so refuses the probe until it is finalised */

int host_subscribes(void) { return LOAD(subscribing) != 0 || LOAD(subscriber) != NULL; }

/* Kineto flushes only if CUPTI has asked it for a buffer. Some profilers leave kinds of their own on for good. */
int host_traces(void) {
  if (LOAD(setting_up) != 0) return true;
  const uint64_t enabled = LOAD(kinds);
  return (enabled & shared_kinds) != 0 || (enabled != 0 && !LOAD(has_traced)) || buffers_are_out();
}

static int pass_on(const struct cupti_call* call) {
  return call->real(call->arguments[0], call->arguments[1], call->arguments[2], call->arguments[3]);
}

static void await_probe(void) {
  void (*on_claim)(void) = LOAD(gpuspan_shim_v2.on_claim);
  if (on_claim != NULL) on_claim();
}

static void set_subscriber(void* handle) {
  STORE(subscriber, handle);
  STORE(gpuspan_shim_v2.subscriber, LOAD(several_subscribers) ? NULL : handle);
  ADD(gpuspan_shim_v2.callback_changes, 1);
}

static int subscribe_alone(struct cupti_call call) {
  const cupti_callback callback = (cupti_callback)call.arguments[1];
  call.arguments[1] = (void*)callbacks_deliver;
  const int result = pass_on(&call);
  if (result == cupti_success) callbacks_start(callback);
  return result;
}

/* The first subscriber decides whether CUPTI allows several, and that holds until it is finalised. Allowing them
 * rules out the functions that the probe and torch.profiler use. So beside the probe, the host subscribes alone. */
static int subscribe_with_others(struct cupti_call call) {
  const bool probe_will_trace = !LOAD(gpuspan_shim_v2.started) && !starts_without_cupti();
  const bool probe_traces = LOAD(gpuspan_shim_v2.on_claim) != NULL;
  if (LOAD(several_subscribers) || !(probe_will_trace || probe_traces)) {
    const int result = pass_on(&call);
    if (result == cupti_success) STORE(several_subscribers, true);
    if (result != cupti_multiple_subscribers) return result;
  }
  struct subscriber_parameters alone;
  memcpy(&alone, call.arguments[3], sizeof alone);
  alone.size = sizeof alone;
  alone.allows_others = 0;
  call.arguments[3] = &alone;
  const int result = subscribe_alone(call);
  if (result == cupti_multiple_subscribers && LOAD(subscriber_is_alone)) STORE(gpuspan_shim_v2.refused_subscriber, 1);
  if (result == cupti_success) STORE(subscriber_is_alone, true);
  return result;
}

static int subscribe(const struct cupti_call* call) {
  const struct subscriber_parameters* parameters =
      call->role == cupti_subscribes_with_parameters ? call->arguments[3] : NULL;
  const bool allows_others = parameters != NULL && parameters->size >= sizeof *parameters && parameters->allows_others;
  ADD(subscribing, 1);
  await_probe();
  const int result = allows_others ? subscribe_with_others(*call) : subscribe_alone(*call);
  if (result == cupti_success) set_subscriber(*(void**)call->arguments[0]);
  SUBTRACT(subscribing, 1);
  return result;
}

static void disable_all_kinds(cupti_function beside) {
  const cupti_function disable = cupti_function_beside(beside, "cuptiActivityDisable");
  for (uintptr_t kind = 0; kind < kind_count && disable != NULL; kind++) {
    if (LOAD(kinds) >> kind & 1) disable((void*)kind, NULL, NULL, NULL);
  }
  STORE(kinds, 0);
}

static int unsubscribe(const struct cupti_call* call) {
  void* handle = call->arguments[0];
  /* Mosaic unsubscribes after it has finalised. The handle may be the probe's by then. */
  if (handle != NULL && handle == LOAD(finalized_subscriber) && handle != LOAD(subscriber)) return cupti_success;
  await_probe();
  /* Where CUPTI allows several subscribers, each one's kinds end with it. */
  if (LOAD(subscriber_is_alone) && handle == LOAD(subscriber)) disable_all_kinds(call->real);
  const int result = pass_on(call);
  if (result != cupti_success) return result;
  STORE(subscriber_is_alone, false);
  set_subscriber(NULL);
  return result;
}

static void note_kind(uint32_t kind, bool on) {
  const uint64_t bit = kind < kind_count ? 1ULL << kind : 0;
  if (!on) {
    __atomic_fetch_and(&kinds, ~bit, __ATOMIC_SEQ_CST);
    return;
  }
  __atomic_fetch_or(&kinds, bit, __ATOMIC_SEQ_CST);
  if ((bit & shared_kinds) != 0) STORE(has_traced, true);
}

static void note_setting(const struct cupti_call* call) {
  void* const* arguments = call->arguments + (call->scoped ? 1 : 0);
  const uint32_t first = (uint32_t)(uintptr_t)arguments[0];
  const bool turns_on = (uint8_t)(uintptr_t)arguments[1] != 0;
  switch (call->role) {
    case cupti_registers_buffers:
      STORE(has_traced, (LOAD(kinds) & shared_kinds) != 0);
      break;
    case cupti_registers_clock:
      STORE(gpuspan_shim_v2.timestamp, arguments[0]);
      break;
    case cupti_sets_attribute:
      if (first == clock_attribute) STORE(gpuspan_shim_v2.timestamp, *(void**)arguments[2]);
      break;
    case cupti_enables_kind:
    case cupti_disables_kind:
      note_kind(first, call->role == cupti_enables_kind);
      break;
    case cupti_switches_runtime_call:
    case cupti_switches_driver_call:
      if (turns_on) note_kind(call->role == cupti_switches_driver_call ? driver_calls : runtime_calls, true);
      break;
    default:
      break;
  }
}

/* Any change to tracing would change the probe's too. */
static int set_up_tracing(struct cupti_call* call) {
  ADD(setting_up, 1);
  await_probe();
  const bool has_buffers = call->role == cupti_registers_buffers && !LOAD(several_subscribers);
  const int result = has_buffers ? buffers_register(call) : pass_on(call);
  if (result == cupti_success) note_setting(call);
  SUBTRACT(setting_up, 1);
  return result;
}

static int flush(const struct cupti_call* call) {
  const int result = pass_on(call);
  /* The host has ended, and will not ask again for what CUPTI has kept back. */
  if (result == cupti_success && (LOAD(kinds) & shared_kinds) == 0) buffers_write_off();
  return result;
}

/* Under the probe, every graph was instantiated with CUPTI attached, and replaying one after cuptiFinalize is an
 * illegal memory access. So the host's tracing ends as it would, but CUPTI stays. */
static int end_without_finalizing(cupti_function finalize) {
  const cupti_function flush_all = cupti_function_beside(finalize, "cuptiActivityFlushAll");
  const cupti_function end_subscription = cupti_function_beside(finalize, "cuptiUnsubscribe");
  if (flush_all == NULL || end_subscription == NULL) return cupti_not_initialized;
  await_probe();
  const bool was_tracing = host_traces();
  disable_all_kinds(finalize);
  if (was_tracing) flush_all((void*)flush_forced, NULL, NULL, NULL);
  if (LOAD(subscriber) != NULL) {
    end_subscription(LOAD(subscriber), NULL, NULL, NULL);
    STORE(finalized_subscriber, LOAD(subscriber));
  }
  return cupti_success;
}

static int finalize(const struct cupti_call* call) {
  const bool stays = LOAD(gpuspan_shim_v2.on_claim) != NULL && !LOAD(several_subscribers);
  const int result = stays ? end_without_finalizing(call->real) : pass_on(call);
  if (result != cupti_success) return result;
  buffers_forget();
  STORE(gpuspan_shim_v2.timestamp, NULL);
  STORE(kinds, 0);
  STORE(subscriber_is_alone, false);
  STORE(several_subscribers, false);
  set_subscriber(NULL);
  return result;
}

static int dispatch(struct cupti_call* call) {
  switch (call->role) {
    case cupti_subscribes:
    case cupti_subscribes_with_parameters:
      return subscribe(call);
    case cupti_unsubscribes:
      return unsubscribe(call);
    case cupti_switches_callback:
    case cupti_switches_domain:
    case cupti_switches_all_domains:
      callbacks_switch(call);
      return pass_on(call);
    case cupti_flushes:
      return flush(call);
    case cupti_finalizes:
      return finalize(call);
    default:
      return set_up_tracing(call);
  }
}

int host_call(struct cupti_call* call) {
  ADD(gpuspan_shim_v2.calls, 1);
  const int result = dispatch(call);
  SUBTRACT(gpuspan_shim_v2.calls, 1);
  /* The probe has no callbacks until it shares the new subscription, which it can do only between the host's calls. */
  const bool subscribes = call->role == cupti_subscribes || call->role == cupti_subscribes_with_parameters;
  if (subscribes && result == cupti_success) await_probe();
  return result;
}
