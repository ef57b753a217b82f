/* Hands out wrappers of the driver's functions, by dlsym and by cuGetProcAddress. */
#include "driver.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define ROW(name, suffix, version, role, stream) {#name, #suffix, version, gpuspan_##role, stream},
static const struct gpuspan_driver_function functions[] = {GPUSPAN_DRIVER_FUNCTIONS(ROW)};
static const struct gpuspan_driver_function* const functions_end = functions + sizeof functions / sizeof *functions;

static int wraps(const char* symbol);
static void* wrapper_by_symbol(const char* symbol, void* code);
EXPORT struct gpuspan_shim_driver gpuspan_shim_driver_v2 = {.wraps = wraps, .wrapper = wrapper_by_symbol};

/* A function has a form for each kind of default stream, and each may have one address as a symbol and another by
 * cuGetProcAddress. A slot is never reused, and is valid once its code is set. */
enum { slot_count = 384 };
static struct gpuspan_wrapped slots[slot_count] __attribute__((aligned(64)));
static uint32_t slots_taken;

static int look_up(const struct gpuspan_wrapped* wrapped, void* const* arguments);

/* The same variable, which this name reaches with no table of addresses between. */
static struct gpuspan_shim_driver shared __attribute__((alias(GPUSPAN_DRIVER_SYMBOL)));

/* Inline, and with one call, since each jump on a launch's path is slow: src/os/hints.h says why. */
__attribute__((always_inline)) static inline int enter(const struct gpuspan_wrapped* wrapped, void* const* arguments) {
  int (*handler)(const struct gpuspan_wrapped*, void* const*) = LOAD(shared.on_call);
  if (__builtin_expect(handler == NULL, 0)) handler = gpuspan_pass_on;
  if (__builtin_expect(wrapped->role == gpuspan_looks_up, 0)) handler = look_up;
  return handler(wrapped, arguments);
}

/* clang-format off */
#define SIXTEEN(X, h) X(h##0) X(h##1) X(h##2) X(h##3) X(h##4) X(h##5) X(h##6) X(h##7) \
                      X(h##8) X(h##9) X(h##a) X(h##b) X(h##c) X(h##d) X(h##e) X(h##f)
#define EACH_SLOT(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
                     SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
                     SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
                     SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf) \
                     SIXTEEN(X, 0x10) SIXTEEN(X, 0x11) SIXTEEN(X, 0x12) SIXTEEN(X, 0x13) \
                     SIXTEEN(X, 0x14) SIXTEEN(X, 0x15) SIXTEEN(X, 0x16) SIXTEEN(X, 0x17)
/* clang-format on */

/* Arguments that the caller did not pass are words of its stack frame, which are only read. */
#define WRAPPER(slot)                                                                                                 \
  static int wrapper_##slot(void* a, void* b, void* c, void* d, void* e, void* f, void* g, void* h, void* i, void* j, \
                            void* k) {                                                                                \
    void* const arguments[GPUSPAN_DRIVER_ARGUMENTS] = {a, b, c, d, e, f, g, h, i, j, k};                              \
    return enter(&slots[slot], arguments);                                                                            \
  }
EACH_SLOT(WRAPPER)

#define WRAPPER_NAME(slot) wrapper_##slot,
static const gpuspan_driver_code wrappers[slot_count] = {EACH_SLOT(WRAPPER_NAME)};

static void* wrap(const struct gpuspan_driver_function* function, void* code, int per_thread) {
  for (size_t slot = 0; slot < slot_count; slot++) {
    if ((void*)wrappers[slot] == code) return code;
    if ((void*)LOAD(slots[slot].code) == code && slots[slot].function == function) return (void*)wrappers[slot];
  }
  const uint32_t slot = __atomic_fetch_add(&slots_taken, 1, __ATOMIC_SEQ_CST);
  if (slot >= slot_count) {
    STORE(gpuspan_shim_driver_v2.exhausted, 1);
    return code;
  }
  slots[slot].function = function;
  slots[slot].per_thread = per_thread;
  slots[slot].role = function->role;
  slots[slot].stream = function->stream;
  STORE(slots[slot].code, (gpuspan_driver_code)code);
  return (void*)wrappers[slot];
}

static bool is_in_mode(const char* wanted) {
  const char* mode = getenv("GPUSPAN_MODE");
  return mode != NULL && strcmp(mode, wanted) == 0;
}

bool never_uses_cupti(void) { return is_in_mode("light") || is_in_mode("sampled"); }
bool starts_without_cupti(void) { return never_uses_cupti() || is_in_mode("on_demand"); }

static int is_wanted(void) { return !LOAD(gpuspan_shim_driver_v2.declined) && gpuspan_environment_wants_wrappers(); }

static void note_unwrapped(const char* name) {
  if (gpuspan_may_change_graph(name)) STORE(gpuspan_shim_driver_v2.missed_graph_change, 1);
}

/* cuGetProcAddress picks a form by a version. Asking it for the forms that are known tells whether it gave one. */
static int look_up(const struct gpuspan_wrapped* wrapped, void* const* arguments) {
  enum { legacy_stream = 1, per_thread_stream = 2, first_per_thread_version = 7000 };
  const int result = gpuspan_pass_on(wrapped, arguments);
  void** found = (void**)arguments[1];
  if (result != 0 || found == NULL || *found == NULL || !is_wanted()) return result;
  for (const struct gpuspan_driver_function* function = functions; function != functions_end; function++) {
    if (strcmp(arguments[0], function->name) != 0) continue;
    for (uintptr_t flags = legacy_stream; flags <= per_thread_stream; flags++) {
      const int per_thread = flags == per_thread_stream;
      const int too_old = per_thread && function->version < first_per_thread_version;
      const intptr_t version = too_old ? first_per_thread_version : function->version;
      void* known = NULL;
      void* const question[GPUSPAN_DRIVER_ARGUMENTS] = {(void*)function->name, (void*)&known, (void*)version,
                                                        (void*)flags};
      if (gpuspan_pass_on(wrapped, question) != 0 || known != *found) continue;
      *found = wrap(function, known, per_thread);
      return result;
    }
  }
  note_unwrapped(arguments[0]);
  return result;
}

static const char* after(const char* text, const char* prefix) {
  return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const struct gpuspan_driver_function* find(const char* symbol, int* per_thread) {
  if (after(symbol, "cu") == NULL) return NULL;
  for (const struct gpuspan_driver_function* function = functions; function != functions_end; function++) {
    const char* rest = after(after(symbol, function->name), function->suffix);
    if (rest == NULL) continue;
    *per_thread = strcmp(rest, "_ptsz") == 0 || strcmp(rest, "_ptds") == 0;
    if (*rest == 0 || *per_thread) return function;
  }
  return NULL;
}

static int wraps(const char* symbol) {
  int per_thread = 0;
  return find(symbol, &per_thread) != NULL;
}

static void* wrapper_by_symbol(const char* symbol, void* code) {
  int per_thread = 0;
  const struct gpuspan_driver_function* function = find(symbol, &per_thread);
  return function != NULL && code != NULL ? wrap(function, code, per_thread) : NULL;
}

static bool is_in_driver(void* code) {
  Dl_info home;
  return code != NULL && dladdr(code, &home) && strstr(home.dli_fname, "libcuda.so") != NULL;
}

/* What is wrapped may be another library's wrapper of the driver's function. */
void* driver_wrapper(dlsym_function next, void* library, const char* name) {
  if (!(wraps(name) || gpuspan_may_change_graph(name)) || !is_wanted()) return NULL;
  void* code = plain_dlsym(library, name);
  if (library != RTLD_NEXT && wraps(name) && is_in_driver(code)) return wrapper_by_symbol(name, next(library, name));
  if (code != NULL) note_unwrapped(name);
  return NULL;
}
