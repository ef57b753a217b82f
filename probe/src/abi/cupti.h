// The part of CUPTI's interface that the probe uses, so that it builds with no CUDA toolkit.
// A record lists its fields up to the last one read: NVIDIA only appends between releases.
// test/abi.cpp holds all of this against NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuspan::cupti {

using Result = uint32_t;
constexpr Result kSuccess = 0;
constexpr Result kInvalidKind = 21;

enum class Kind : uint32_t {
  kInvalid = 0,
  kMemcpy = 1,
  kMemset = 2,
  kDriver = 4,
  kRuntime = 5,
  kKernel = 10,
  kPeerMemcpy = 22,
  kGraph = 51,
};

enum class Domain : uint32_t { kDriver = 1, kRuntime = 2, kResource = 3 };

constexpr uint32_t kContextEnding = 2;
constexpr uint32_t kModuleLoaded = 6;
constexpr uint32_t kModuleUnloading = 7;
constexpr uint32_t kGraphCreated = 9;
constexpr uint32_t kGraphDestroying = 10;
constexpr uint32_t kGraphNodeCreated = 13;
constexpr uint32_t kGraphNodeCloned = 20;
constexpr uint32_t kGraphNodeUpdated = 22;  // CUPTI 12.1 has none
constexpr uint32_t kGraphNodeSet = 23;      // in an instantiated graph
constexpr uint32_t kEnter = 0;
constexpr uint32_t kFlushForced = 1;
constexpr uint32_t kZeroedBuffers = 5;
constexpr uint32_t kPerThreadBuffers = 9;
constexpr uint32_t kUserDefinedRecords = 11;
constexpr uint32_t kPthreadIds = 0;
constexpr uint32_t kSystemThreadIds = 1;

// Results of cuptiGetVersion.
constexpr uint32_t kVersion12 = 18;
constexpr uint32_t kVersion12_3 = 21;
constexpr uint32_t kVersion12_5 = 23;
constexpr uint32_t kVersion12_8 = 26;
constexpr uint32_t kVersion13_0 = 130000;  // before Update 1
constexpr uint32_t kVersion13_2 = 130200;
constexpr uint32_t kVersion13_5 = 130500;
constexpr uint32_t kVersion14 = 140000;

struct Activity {
  Kind kind;
};

struct Call {
  Kind kind;
  uint32_t function;
  uint64_t start, end;
  uint32_t process, thread, correlation, result;
};

struct Kernel {
  Kind kind;
  uint16_t unread0, registers;
  uint64_t unread1;
  uint64_t start, end, unread2;
  uint32_t device, context, stream;
  uint32_t grid[3], block[3];
  uint32_t static_shared, dynamic_shared;
  uint32_t unread3[2];
  uint32_t correlation;
  uint64_t unread4;
  const char* name;
  uint64_t unread5[3];
  uint32_t unread6, shared_configured;
  uint64_t node;
};

struct Memcpy {
  Kind kind;
  uint8_t direction, source, destination, flags;
  uint64_t bytes, start, end;
  uint32_t device, context, stream, correlation;
  uint64_t unread[2];
  uint64_t node;
};

struct PeerMemcpy {
  Kind kind;
  uint8_t direction, source, destination, flags;
  uint64_t bytes, start, end;
  uint32_t device, context, stream;
  uint32_t unread0[4];
  uint32_t correlation;
  uint64_t unread1;
  uint64_t node;
};

struct Memset {
  Kind kind;
  uint32_t value;
  uint64_t bytes, start, end;
  uint32_t device, context, stream, correlation;
  uint64_t unread[2];
  uint64_t node;
};

struct Graph {
  Kind kind;
  uint32_t correlation;
  uint64_t start, end;
  uint32_t device, graph, context, stream;
};

struct CallData {
  uint32_t site;
  const void* unread0;
  const void* parameters;
  const void* result;
  const char* symbol;
  void* context;
  const void* unread1[2];
  uint32_t correlation;
};

// Whether a driver call that is returning has succeeded.
inline bool Succeeded(const CallData& call) {
  return call.result != nullptr && *static_cast<const int*>(call.result) == 0;
}

struct ResourceData {
  void* context;
  void* unread;
  const void* descriptor;
};

struct ModuleData {
  uint32_t id;
  size_t size;
  const char* cubin;
};

struct GraphData {
  void* graph;
  void* unread;
  void* node;
  void* original_node;
};

using Subscriber = void*;
using Callback = void (*)(void* user, Domain domain, uint32_t id, const void* data);
using RequestBuffer = void (*)(uint8_t** buffer, size_t* size, size_t* max_records);
using CompleteBuffer = void (*)(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid);
using Timestamp = uint64_t (*)();

struct Functions {
  Result (*GetVersion)(uint32_t*);
  Result (*GetResultString)(Result, const char**);
  Result (*GetTimestamp)(uint64_t*);
  Result (*GetCallbackName)(Domain, uint32_t, const char**);
  Result (*GetGraphId)(void*, uint32_t*);
  Result (*GetGraphNodeId)(void*, uint64_t*);
  Result (*GetThreadIdType)(uint32_t*);
  Result (*SetThreadIdType)(uint32_t);
  Result (*Subscribe)(Subscriber*, Callback, void*);
  Result (*Unsubscribe)(Subscriber);
  Result (*EnableCallback)(uint32_t, Subscriber, Domain, uint32_t);
  Result (*ActivityRegisterCallbacks)(RequestBuffer, CompleteBuffer);
  Result (*ActivityRegisterTimestampCallback)(Timestamp);
  Result (*ActivityGetAttribute)(uint32_t, size_t*, void*);
  Result (*ActivitySetAttribute)(uint32_t, size_t*, void*);
  Result (*ActivityEnable)(Kind);
  Result (*ActivityDisable)(Kind);
  Result (*ActivityFlushAll)(uint32_t);
  Result (*ActivityGetNextRecord)(uint8_t*, size_t, Activity**);
  Result (*ActivityGetNumDroppedRecords)(void*, uint32_t, size_t*);
  Result (*Finalize)();
  Result (*GetGraphExecId)(void*, uint32_t*);  // null before CUDA 12.3
  // Null in releases that can only trace every call or none.
  Result (*ActivityEnableRuntimeApi)(uint32_t, uint8_t);
  Result (*ActivityEnableDriverApi)(uint32_t, uint8_t);
};

}  // namespace gpuspan::cupti
