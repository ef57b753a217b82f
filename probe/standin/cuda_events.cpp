// Streams run on paper, as in cuda.cpp. What would crash a real program, or ruin its capture, aborts this one.
#include "cuda_events.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "cuda_kernels.h"
#include "light/api.h"
#include "os/os.h"

namespace standin {
namespace {

using gpuspan::Now;
using gpuspan::light::kLegacyStream;
using gpuspan::light::kNotReady;
using gpuspan::light::kPerThreadStream;
using gpuspan::light::kRelaxedCapture;

constexpr int kInvalidValue = 1, kInvalidContext = 201, kInvalidHandle = 400, kNotFound = 500, kIllegalAddress = 700,
              kCaptureImplicit = 906;
constexpr uint64_t kHeld = 1ULL << 62;

struct Context {
  int device = 0, retained = 0, error = 0;
  uint64_t id = 0;         // 0 while it is inactive
  uint64_t worked_as = 0;  // its id when it was last given work
};

struct Stream {
  Context* context;
  uint64_t context_id, id;
  bool blocking;
  bool destroyed = false;
  uint64_t* capture = nullptr;  // the duration of the graph that it adds to
  uint64_t busy_until = 0, events = 0;
  bool gated = false;
};

struct Event {
  Context* context;
  uint64_t context_id, time = 0;
  uint64_t* capture = nullptr;
};

struct State {
  std::mutex mutex;
  std::map<int, Context> contexts;
  std::deque<Stream> streams;
  std::deque<Event> events;
  std::deque<uint64_t> graphs;
  std::map<std::pair<uint64_t, pthread_t>, Stream*> defaults;  // by context, and thread or 0
  uint64_t last_context = 0;
  int captures = 0;
};
State& state = *new State;
thread_local Context* current = nullptr;
thread_local int capture_mode = 0;

Stream& NewStream(bool blocking) {
  return state.streams.emplace_back(Stream{current, current->id, state.streams.size() + 1, blocking});
}

Stream* Find(uintptr_t handle) {
  if (handle > kPerThreadStream) {
    auto* stream = reinterpret_cast<Stream*>(handle);  // NOLINT(performance-no-int-to-ptr)
    Require(!stream->destroyed && stream->context_id == stream->context->id, "a destroyed stream was used");
    return stream;
  }
  if (current == nullptr || current->id == 0) return nullptr;
  const bool own = handle == kPerThreadStream;
  Stream*& stream = state.defaults[{current->id, own ? pthread_self() : 0}];
  if (stream == nullptr) stream = &NewStream(own);
  return stream;
}

Event& Find(void* handle) {
  Event& event = *static_cast<Event*>(handle);
  Require(event.context_id == event.context->id, "an event of a destroyed context was used");
  return event;
}

template <class Body>
int On(uintptr_t handle, const Body& body) {
  const std::scoped_lock lock(state.mutex);
  Stream* stream = Find(handle);
  if (stream == nullptr) return kInvalidContext;
  return stream->context->error != 0 ? stream->context->error : body(*stream);
}

bool IsLegacy(const Stream& stream) { return state.defaults[{stream.context_id, 0}] == &stream; }

bool WaitsFor(const Stream& a, const Stream& b) {
  return a.context_id == b.context_id && ((IsLegacy(a) && b.blocking) || (a.blocking && IsLegacy(b)));
}

// Returns when the work ends.
uint64_t Queue(Stream& stream, uint64_t duration) {
  if (stream.capture != nullptr) return *stream.capture += duration;
  uint64_t start = stream.gated ? stream.busy_until : std::max(Now(), stream.busy_until);
  for (const Stream& other : state.streams) {
    if (!WaitsFor(stream, other)) continue;
    Require(other.capture == nullptr, "the legacy stream was used while a blocking stream captured");
    start = std::max(start, other.busy_until);
  }
  return stream.busy_until = start + duration;
}

int Query(const Event& event) {
  Require(state.captures == 0 || capture_mode == kRelaxedCapture, "a question ruined a capture");
  if (event.context->error != 0) return event.context->error;
  return event.time <= Now() ? 0 : kNotReady;
}

int Await(uintptr_t handle) {
  for (;; usleep(100)) {
    const int result = On(handle, [](Stream& stream) { return stream.busy_until <= Now() ? 0 : kNotReady; });
    if (result != kNotReady) return result;
  }
}

uintptr_t PerThread(uintptr_t handle) { return handle == 0 ? kPerThreadStream : handle; }

}  // namespace

void Require(bool holds, const char* otherwise) {
  if (holds) return;
  static_cast<void>(fprintf(stderr, "stand-in libcuda: %s\n", otherwise));
  abort();
}

int Run(uintptr_t handle, uint64_t duration) {
  return On(handle, [&](Stream& stream) {
    Queue(stream, duration);
    if (stream.capture == nullptr) stream.context->worked_as = stream.context->id;
    if (duration == kFaultingKernel) stream.context->error = kIllegalAddress;
    return 0;
  });
}

int RunAt(uintptr_t handle, bool holds, const std::function<uint64_t(uint64_t)>& work) {
  return On(handle, [&](Stream& stream) {
    Require(stream.capture == nullptr, "the probe's work was captured");
    const uint64_t start = Queue(stream, 0);
    stream.busy_until = start + work(start);
    stream.gated = holds;
    return 0;
  });
}

bool HasWork() {
  const std::scoped_lock lock(state.mutex);
  return current->worked_as == current->id;
}

void Hold(uintptr_t stream) {
  On(stream, [](Stream& held) {
    held.busy_until = kHeld;
    return 0;
  });
}

void Release() {
  const std::scoped_lock lock(state.mutex);
  const uint64_t now = Now();
  for (Stream& stream : state.streams) stream.busy_until += stream.busy_until >= kHeld ? now - kHeld : 0;
  for (Event& event : state.events) event.time += event.time >= kHeld ? now - kHeld : 0;
}

uint64_t EventsOn(uintptr_t stream) {
  const std::scoped_lock lock(state.mutex);
  return Find(stream)->events;
}

extern "C" {

// Of a function with several forms, it has the latest.
STANDIN_EXPORT int cuGetProcAddress_v2(const char* name, void** code, int /*version*/, uint64_t flags,
                                       int* /*status*/) {
  // The shim's dlsym is not the driver's way to its own functions.
  const auto* shim = static_cast<gpuspan_shim*>(dlsym(RTLD_DEFAULT, GPUSPAN_SHIM_SYMBOL));
  void* self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (const char* suffix : {flags == 2 ? "_ptsz" : "_v2", "_v2", ""}) {
    *code = (shim != nullptr ? shim->dlsym : dlsym)(self, (std::string(name) + suffix).c_str());
    if (*code != nullptr) return 0;
  }
  return kNotFound;
}

STANDIN_EXPORT int cuDevicePrimaryCtxRetain(void** context, int device) {
  const std::scoped_lock lock(state.mutex);
  Context& primary = state.contexts[device];
  if (primary.id == 0) primary = {device, 0, 0, ++state.last_context};
  primary.retained++;
  *context = &primary;
  return 0;
}

STANDIN_EXPORT int cuDevicePrimaryCtxRelease_v2(int device) {
  const std::scoped_lock lock(state.mutex);
  if (Context& primary = state.contexts[device]; --primary.retained == 0) primary.id = 0;
  return 0;
}

STANDIN_EXPORT int cuDevicePrimaryCtxReset_v2(int device) {
  const std::scoped_lock lock(state.mutex);
  state.contexts[device].id = 0;
  return 0;
}

STANDIN_EXPORT int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* active) {
  const std::scoped_lock lock(state.mutex);
  *active = state.contexts[device].id != 0 ? 1 : 0;
  return 0;
}

STANDIN_EXPORT int cuCtxGetCurrent(void** context) {
  *context = current;
  return 0;
}

STANDIN_EXPORT int cuCtxSetCurrent(void* context) {
  const std::scoped_lock lock(state.mutex);
  current = static_cast<Context*>(context);
  if (current != nullptr) SetDevice(static_cast<uint32_t>(current->device));
  return 0;
}

STANDIN_EXPORT int cuCtxGetId(void* context, uint64_t* id) {
  const std::scoped_lock lock(state.mutex);
  *id = static_cast<Context*>(context)->id;
  return *id != 0 ? 0 : kInvalidContext;
}

STANDIN_EXPORT int cuStreamCreate(uintptr_t* stream, unsigned flags) {
  return On(kLegacyStream, [&](Stream& /*legacy*/) {
    *stream = reinterpret_cast<uintptr_t>(&NewStream(flags == 0));
    return 0;
  });
}

STANDIN_EXPORT int cuStreamDestroy_v2(uintptr_t handle) {
  return On(handle, [](Stream& stream) {
    stream.destroyed = true;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamGetCtx(uintptr_t handle, void** context) {
  return On(handle, [&](Stream& stream) {
    *context = stream.context;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamGetFlags(uintptr_t handle, unsigned* flags) {
  return On(handle, [&](Stream& stream) {
    *flags = stream.blocking ? 0 : 1;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamGetId(uintptr_t handle, uint64_t* id) {
  return On(handle, [&](Stream& stream) {
    *id = stream.id;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamQuery(uintptr_t handle) {
  return On(handle, [](Stream& stream) {
    Require(stream.capture == nullptr, "a question about a stream ruined its capture");
    return Query({stream.context, stream.context_id, stream.busy_until});
  });
}

STANDIN_EXPORT int cuStreamSynchronize(uintptr_t stream) { return Await(stream); }
STANDIN_EXPORT int cuStreamSynchronize_ptsz(uintptr_t stream) { return Await(PerThread(stream)); }

STANDIN_EXPORT int cuStreamWaitEvent(uintptr_t handle, void* event, unsigned /*flags*/) {
  return On(handle, [&](Stream& stream) {
    if (Find(event).capture != nullptr) {
      stream.capture = Find(event).capture;
    } else {
      stream.busy_until = std::max(stream.busy_until, Find(event).time);
    }
    return 0;
  });
}

STANDIN_EXPORT int cuStreamBeginCapture_v2(uintptr_t handle, int /*mode*/) {
  return On(handle, [](Stream& stream) {
    stream.capture = &state.graphs.emplace_back(0);
    state.captures++;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamEndCapture(uintptr_t handle, uint64_t* duration) {
  return On(handle, [&](Stream& origin) {
    const uint64_t* capture = origin.capture;
    *duration = *capture;
    for (Stream& stream : state.streams) {
      if (stream.capture == capture) stream.capture = nullptr;
    }
    state.captures--;
    return 0;
  });
}

STANDIN_EXPORT int cuStreamIsCapturing(uintptr_t handle, int* status) {
  return On(handle, [&](Stream& stream) {
    *status = stream.capture != nullptr ? 1 : 0;
    const auto implied = [&](const Stream& other) { return other.capture != nullptr && WaitsFor(stream, other); };
    return std::any_of(state.streams.begin(), state.streams.end(), implied) ? kCaptureImplicit : 0;
  });
}

STANDIN_EXPORT int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return 0;
}

STANDIN_EXPORT int cuEventCreate(void** event, unsigned flags) {
  // A tool's callback has the context of cuda.cpp's calls, which has none of this file's streams.
  if (current == nullptr && Attached() != nullptr) {
    static Context of_calls;
    const std::scoped_lock lock(state.mutex);
    *event = &state.events.emplace_back(Event{&of_calls, of_calls.id});
    return 0;
  }
  return On(kLegacyStream, [&](Stream& /*legacy*/) {
    // Only the program's own events have timing disabled.
    *event = &state.events.emplace_back(Event{current, current->id, flags != 0 ? UINT64_MAX : 0});
    return 0;
  });
}

STANDIN_EXPORT int cuEventRecord(void* handle, uintptr_t stream) {
  const auto record = [&](Stream& on) {
    Event& event = Find(handle);
    if (event.context != on.context) return kInvalidHandle;
    Require(on.capture == nullptr || event.time == UINT64_MAX, "a timing event was recorded into a capture");
    event.capture = on.capture;
    event.time = Queue(on, 0);
    on.events++;
    return 0;
  };
  return Observe(kEventRecord, {}, [&](uint32_t /*correlation*/) { return On(stream, record); });
}

STANDIN_EXPORT int cuCtxRecordEvent(void* /*context*/, void* event) {
  const std::scoped_lock lock(state.mutex);
  Find(event).time = BusyUntil();
  return 0;
}

STANDIN_EXPORT int cuEventDestroy_v2(void* /*event*/) { return 0; }

STANDIN_EXPORT int cuEventQuery(void* event) {
  const std::scoped_lock lock(state.mutex);
  return Query(Find(event));
}

STANDIN_EXPORT int cuEventElapsedTime(float* milliseconds, void* from, void* to) {
  const std::scoped_lock lock(state.mutex);
  *milliseconds = static_cast<float>(static_cast<double>(static_cast<int64_t>(Find(to).time - Find(from).time)) / 1e6);
  return std::max(Query(Find(from)), Query(Find(to)));
}

STANDIN_EXPORT int cuLaunchKernel(uintptr_t kernel, unsigned blocks, unsigned, unsigned, unsigned, unsigned, unsigned,
                                  unsigned shared, uintptr_t stream, void** parameters, void** extra) {
  Require(IsProbeKernel(kernel) || (parameters != nullptr && extra == parameters + 1),
          "a launch lost its last arguments");
  if (shared != 0) usleep(shared * 1000);
  if (blocks == 0) return kInvalidValue;
  return Observe(kLaunchKernel, {}, [&](uint32_t correlation) {
    const int result = RunKernel(kernel, stream, parameters, shared != 0, false);
    if (Tool* tool = Attached(); tool != nullptr && result == 0) tool->Queued(KernelWork(kernel, correlation));
    return result;
  });
}

STANDIN_EXPORT int cuLaunchKernel_ptsz(uintptr_t kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                       unsigned, uintptr_t stream, void**, void**) {
  return RunKernel(kernel, PerThread(stream), nullptr, false, false);
}

STANDIN_EXPORT int cuLaunchKernelEx(const gpuspan::sampled::LaunchConfig* config, uintptr_t kernel, void**, void**) {
  using gpuspan::sampled::AttributeId;
  const bool is_delicate = config->attribute_count != 0 && config->attributes[0].id != AttributeId::kCluster;
  return RunKernel(kernel, config->stream, nullptr, false, is_delicate);
}

STANDIN_EXPORT int cuLaunchCooperativeKernel(uintptr_t kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                                             unsigned, unsigned, uintptr_t stream, void**) {
  return RunKernel(kernel, stream, nullptr, false, true);
}

// A byte takes a nanosecond.
STANDIN_EXPORT int cuMemcpyDtoHAsync_v2(void* /*to*/, uint64_t /*from*/, uint64_t bytes, uintptr_t stream) {
  return Run(stream, bytes);
}

STANDIN_EXPORT int cuGraphLaunch(const uint64_t* graph, uintptr_t stream) {
  return HasNodes(graph) ? RunGraph(graph, stream) : Run(stream, *graph);
}

STANDIN_EXPORT int cuGraphExecDestroy(const uint64_t* graph) {
  DestroyExecutable(graph);
  return 0;
}

}  // extern "C"
}  // namespace standin
