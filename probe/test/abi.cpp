// Holds the declarations in src/abi against NVIDIA's headers. It only has to compile.
#include "abi.h"

#include <cuda.h>
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include <cstddef>
#include <type_traits>

#include "abi/cupti.h"
#include "abi/driver.h"
#include "abi/nvtx.h"

namespace cupti = gpuspan::cupti;
namespace driver = gpuspan::driver;
namespace nvtx = gpuspan::nvtx;

#define CUPTI_FUNCTION(name) static_assert(Alike(decltype(cupti::Functions::name){}, decltype(&cupti##name){}))
#define DRIVER_FUNCTION(name) static_assert(Alike(decltype(driver::Functions::name){}, decltype(&cu##name){}))

namespace {

// The size of a value, or of what it points to where both sides know that.
template <class A, class B>
constexpr bool SameSize() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    using ToA = std::remove_pointer_t<A>;
    using ToB = std::remove_pointer_t<B>;
    if constexpr (std::is_scalar_v<ToA> && std::is_scalar_v<ToB>) return SameSize<ToA, ToB>();
    return true;
  } else if constexpr (std::is_void_v<A> || std::is_void_v<B>) {
    return std::is_same_v<A, B>;
  } else {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
  }
}

template <class A, class... As, class B, class... Bs>
constexpr bool Alike(A (* /*ours*/)(As...), B (* /*theirs*/)(Bs...)) {
  return SameSize<A, B>() && (SameSize<As, Bs>() && ...);
}

template <class Ours, class Theirs>
constexpr bool Work() {
  FIELD(kind, kind);
  FIELD(start, start);
  FIELD(end, end);
  FIELD(device, deviceId);
  FIELD(stream, streamId);
  FIELD(correlation, correlationId);
  return sizeof(Ours) <= sizeof(Theirs);
}

template <class Theirs, class Ours = cupti::Kernel>
constexpr bool Kernel() {
  FIELD(registers, registersPerThread);
  FIELD(grid[0], gridX);
  FIELD(grid[1], gridY);
  FIELD(grid[2], gridZ);
  FIELD(block[0], blockX);
  FIELD(block[1], blockY);
  FIELD(block[2], blockZ);
  FIELD(static_shared, staticSharedMemory);
  FIELD(dynamic_shared, dynamicSharedMemory);
  FIELD(name, name);
  FIELD(shared_configured, sharedMemoryExecuted);
  FIELD(node, graphNodeId);
  return Work<Ours, Theirs>();
}

template <class Ours, class Theirs>
constexpr bool Transfer() {
  FIELD(bytes, bytes);
  FIELD(node, graphNodeId);
  return Work<Ours, Theirs>();
}

template <class Ours, class Theirs>
constexpr bool Copy() {
  FIELD(direction, copyKind);
  FIELD(source, srcKind);
  FIELD(destination, dstKind);
  return Transfer<Ours, Theirs>();
}

template <class Theirs, class Ours = cupti::Graph>
constexpr bool Graph() {
  FIELD(graph, graphId);
  return Work<Ours, Theirs>();
}

// Every version of each record that CUDA 12 and 13 deliver.
static_assert(Kernel<CUpti_ActivityKernel9>());
static_assert(Copy<cupti::Memcpy, CUpti_ActivityMemcpy5>());
static_assert(Copy<cupti::PeerMemcpy, CUpti_ActivityMemcpyPtoP4>());
static_assert(Transfer<cupti::Memset, CUpti_ActivityMemset4>());
static_assert(Graph<CUpti_ActivityGraphTrace>());
#if CUPTI_API_VERSION >= 130000
static_assert(Kernel<CUpti_ActivityKernel10>());
static_assert(Copy<cupti::Memcpy, CUpti_ActivityMemcpy6>());
static_assert(Graph<CUpti_ActivityGraphTrace2>());
VALUE(cupti::kZeroedBuffers, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
VALUE(cupti::kPerThreadBuffers, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
CUPTI_FUNCTION(ActivityEnableRuntimeApi);
CUPTI_FUNCTION(ActivityEnableDriverApi);
#endif
#if CUPTI_API_VERSION >= 130200
VALUE(cupti::kUserDefinedRecords, CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS);
#endif
#if CUPTI_API_VERSION >= 130100
static_assert(Kernel<CUpti_ActivityKernel11>());
#endif
static_assert(CUPTI_API_VERSION >= cupti::kVersion12 && CUPTI_API_VERSION < cupti::kVersion14);

namespace call {
using Ours = cupti::Call;
using Theirs = CUpti_ActivityAPI;
FIELD(kind, kind);
FIELD(function, cbid);
FIELD(start, start);
FIELD(end, end);
FIELD(thread, threadId);
FIELD(correlation, correlationId);
FIELD(result, returnValue);
}  // namespace call

namespace call_data {
using Ours = cupti::CallData;
using Theirs = CUpti_CallbackData;
FIELD(site, callbackSite);
FIELD(parameters, functionParams);
FIELD(result, functionReturnValue);
FIELD(symbol, symbolName);
FIELD(context, context);
FIELD(correlation, correlationId);
}  // namespace call_data

namespace resource_data {
using Ours = cupti::ResourceData;
using Theirs = CUpti_ResourceData;
FIELD(context, context);
FIELD(descriptor, resourceDescriptor);
}  // namespace resource_data

namespace module_data {
using Ours = cupti::ModuleData;
using Theirs = CUpti_ModuleResourceData;
FIELD(size, cubinSize);
FIELD(cubin, pCubin);
}  // namespace module_data

namespace graph_data {
using Ours = cupti::GraphData;
using Theirs = CUpti_GraphData;
FIELD(graph, graph);
FIELD(node, node);
FIELD(original_node, originalNode);
}  // namespace graph_data

namespace graph_launch {
using Ours = driver::GraphParameters;
using Theirs = cuGraphLaunch_params;
FIELD(graph, hGraph);
}  // namespace graph_launch

namespace attributes {
using Ours = nvtx::Attributes;
using Theirs = nvtxEventAttributes_t;
FIELD(size, size);
FIELD(payload_type, payloadType);
FIELD(payload_count, reserved0);
static_assert(offsetof(Ours, payloads) == offsetof(Theirs, payload));
FIELD(message_type, messageType);
FIELD(message, message);
static_assert(sizeof(Ours) == sizeof(Theirs));
}  // namespace attributes

#ifdef NVTX_EXT_PAYLOAD_MODULEID
namespace payload {
using Ours = nvtx::Payload;
using Theirs = nvtxPayloadData_t;
FIELD(schema, schemaId);
FIELD(size, size);
FIELD(data, payload);
static_assert(sizeof(Ours) == sizeof(Theirs));
VALUE(nvtx::kExtendedPayload, static_cast<uint32_t>(NVTX_PAYLOAD_TYPE_EXT));
VALUE(nvtx::kFirstStaticSchema, NVTX_PAYLOAD_SCHEMA_ID_STATIC_START);
VALUE(nvtx::kPayloadExtension, NVTX_EXT_PAYLOAD_MODULEID);
VALUE(nvtx::kPayloadMajorVersion, NVTX_EXT_PAYLOAD_COMPATID >> 8);
VALUE(nvtx::kRangePopPayload, NVTX3EXT_CBID_nvtxRangePopPayload);
}  // namespace payload

namespace extension {
using Ours = nvtx::Extension;
using Theirs = nvtxExtModuleInfo_t;
FIELD(size, structSize);
FIELD(id, moduleId);
FIELD(version, compatId);
FIELD(segment_count, segmentsCount);
static_assert(offsetof(Ours, segments) == offsetof(Theirs, segments));
}  // namespace extension

namespace extension_slots {
using Ours = nvtx::ExtensionSlots;
using Theirs = nvtxExtModuleSegment_t;
FIELD(count, slotCount);
FIELD(functions, functionSlots);
}  // namespace extension_slots
#endif

namespace callbacks {
using Ours = nvtx::Callbacks;
using Theirs = NvtxExportTableCallbacks;
FIELD(size, struct_size);
FIELD(GetModuleFunctionTable, GetModuleFunctionTable);
static_assert(Alike(decltype(Ours::GetModuleFunctionTable){}, decltype(Theirs::GetModuleFunctionTable){}));
static_assert(Alike(nvtx::GetExportTable{}, NvtxGetExportTableFunc_t{}));
}  // namespace callbacks

VALUE(cupti::kSuccess, CUPTI_SUCCESS);
VALUE(cupti::kInvalidKind, CUPTI_ERROR_INVALID_KIND);
VALUE(cupti::kModuleLoaded, CUPTI_CBID_RESOURCE_MODULE_LOADED);
VALUE(cupti::kModuleUnloading, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
VALUE(cupti::kGraphCreated, CUPTI_CBID_RESOURCE_GRAPH_CREATED);
VALUE(cupti::kGraphDestroying, CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING);
VALUE(cupti::kGraphNodeCreated, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
VALUE(cupti::kGraphNodeCloned, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
#if CUPTI_API_VERSION >= 130000
VALUE(cupti::kGraphNodeUpdated, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED);
VALUE(cupti::kGraphNodeSet, CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS);
#endif
VALUE(cupti::kEnter, CUPTI_API_ENTER);
VALUE(cupti::kFlushForced, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
VALUE(cupti::kPthreadIds, CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
VALUE(cupti::kSystemThreadIds, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
VALUE(cupti::Kind::kMemcpy, CUPTI_ACTIVITY_KIND_MEMCPY);
VALUE(cupti::Kind::kMemset, CUPTI_ACTIVITY_KIND_MEMSET);
VALUE(cupti::Kind::kDriver, CUPTI_ACTIVITY_KIND_DRIVER);
VALUE(cupti::Kind::kRuntime, CUPTI_ACTIVITY_KIND_RUNTIME);
VALUE(cupti::Kind::kKernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
VALUE(cupti::Kind::kPeerMemcpy, CUPTI_ACTIVITY_KIND_MEMCPY2);
VALUE(cupti::Kind::kGraph, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
VALUE(cupti::Domain::kDriver, CUPTI_CB_DOMAIN_DRIVER_API);
VALUE(cupti::Domain::kRuntime, CUPTI_CB_DOMAIN_RUNTIME_API);
VALUE(cupti::Domain::kResource, CUPTI_CB_DOMAIN_RESOURCE);

// The indexes of the tables in src/cuda/activity_writer.cpp.
VALUE(1, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
VALUE(2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
VALUE(3, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
VALUE(4, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
VALUE(5, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA);
VALUE(6, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD);
VALUE(7, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA);
VALUE(8, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
VALUE(9, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
VALUE(10, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
VALUE(1, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
VALUE(2, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
VALUE(3, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
VALUE(4, CUPTI_ACTIVITY_MEMORY_KIND_ARRAY);
VALUE(5, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
VALUE(6, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC);
VALUE(7, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);

CUPTI_FUNCTION(GetVersion);
CUPTI_FUNCTION(GetResultString);
CUPTI_FUNCTION(GetTimestamp);
CUPTI_FUNCTION(GetCallbackName);
CUPTI_FUNCTION(GetGraphNodeId);
CUPTI_FUNCTION(GetThreadIdType);
CUPTI_FUNCTION(SetThreadIdType);
CUPTI_FUNCTION(Subscribe);
CUPTI_FUNCTION(Unsubscribe);
CUPTI_FUNCTION(EnableCallback);
CUPTI_FUNCTION(ActivityRegisterCallbacks);
CUPTI_FUNCTION(ActivityRegisterTimestampCallback);
CUPTI_FUNCTION(ActivityGetAttribute);
CUPTI_FUNCTION(ActivitySetAttribute);
CUPTI_FUNCTION(ActivityEnable);
CUPTI_FUNCTION(ActivityDisable);
CUPTI_FUNCTION(ActivityFlushAll);
CUPTI_FUNCTION(Finalize);
CUPTI_FUNCTION(GetGraphId);
#if CUDA_VERSION >= 12030
CUPTI_FUNCTION(GetGraphExecId);
#endif
CUPTI_FUNCTION(ActivityGetNextRecord);
CUPTI_FUNCTION(ActivityGetNumDroppedRecords);
static_assert(Alike(cupti::Callback{}, CUpti_CallbackFunc{}));
static_assert(Alike(cupti::RequestBuffer{}, CUpti_BuffersCallbackRequestFunc{}));
static_assert(Alike(cupti::CompleteBuffer{}, CUpti_BuffersCallbackCompleteFunc{}));
static_assert(Alike(cupti::Timestamp{}, CUpti_TimestampCallbackFunc{}));

VALUE(driver::kSuccess, CUDA_SUCCESS);
static_assert(sizeof(driver::Uuid) == sizeof(CUuuid));
VALUE(driver::Attribute::kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
VALUE(driver::Attribute::kThreads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
VALUE(driver::Attribute::kMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
VALUE(driver::Attribute::kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
VALUE(driver::Attribute::kSharedMemory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
VALUE(driver::Attribute::kRegisters, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
VALUE(driver::Attribute::kBlocks, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
VALUE(driver::Attribute::kReservedSharedMemory, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
VALUE(driver::Attribute::kMemoryClock, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
VALUE(driver::Attribute::kMemoryBusWidth, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
VALUE(driver::Attribute::kL2Size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
VALUE(cupti::kContextEnding, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);

template <class Theirs>
constexpr bool Shape(size_t at) {
  return offsetof(Theirs, gridDimX) == at && offsetof(Theirs, blockDimX) == at + 12 &&
         offsetof(Theirs, sharedMemBytes) == at + 24;
}
constexpr size_t kShapeAt = offsetof(driver::LaunchParameters, shape);
static_assert(Shape<cuLaunchKernel_params>(kShapeAt) && Shape<cuLaunchKernel_ptsz_params>(kShapeAt));
static_assert(Shape<cuLaunchCooperativeKernel_params>(kShapeAt) &&
              Shape<cuLaunchCooperativeKernel_ptsz_params>(kShapeAt));
static_assert(Shape<CUlaunchConfig>(0) && offsetof(cuLaunchKernelEx_params, config) == 0 &&
              offsetof(cuLaunchKernelEx_ptsz_params, config) == 0);

DRIVER_FUNCTION(CtxGetDevice);
DRIVER_FUNCTION(CtxSynchronize);
DRIVER_FUNCTION(GraphCreate);
DRIVER_FUNCTION(GraphDestroy);
DRIVER_FUNCTION(CtxPushCurrent);
DRIVER_FUNCTION(CtxPopCurrent);
DRIVER_FUNCTION(DriverGetVersion);
DRIVER_FUNCTION(DeviceGetCount);
DRIVER_FUNCTION(DeviceGet);
DRIVER_FUNCTION(DeviceGetName);
DRIVER_FUNCTION(DeviceGetAttribute);
DRIVER_FUNCTION(DeviceGetUuid);
DRIVER_FUNCTION(DeviceGetUuid_v2);
DRIVER_FUNCTION(EventCreate);
DRIVER_FUNCTION(EventQuery);
DRIVER_FUNCTION(EventDestroy);
#if CUDA_VERSION >= 12050
DRIVER_FUNCTION(CtxRecordEvent);
#endif
VALUE(driver::kNotReady, CUDA_ERROR_NOT_READY);
VALUE(driver::kEventWithoutTimes, CU_EVENT_DISABLE_TIMING);

VALUE(nvtx::kCallbacksTable, NVTX_ETID_CALLBACKS);
VALUE(nvtx::kNoPushPopTracking, NVTX_NO_PUSH_POP_TRACKING);
VALUE(nvtx::Module::kCore, NVTX_CB_MODULE_CORE);
VALUE(nvtx::Module::kDomains, NVTX_CB_MODULE_CORE2);
VALUE(nvtx::Message::kNone, NVTX_MESSAGE_UNKNOWN);
VALUE(nvtx::Message::kAscii, NVTX_MESSAGE_TYPE_ASCII);
VALUE(nvtx::Message::kWide, NVTX_MESSAGE_TYPE_UNICODE);
VALUE(nvtx::Message::kRegistered, NVTX_MESSAGE_TYPE_REGISTERED);
VALUE(nvtx::kRangeStartEx, NVTX_CBID_CORE_RangeStartEx);
VALUE(nvtx::kRangeStartA, NVTX_CBID_CORE_RangeStartA);
VALUE(nvtx::kRangeStartW, NVTX_CBID_CORE_RangeStartW);
VALUE(nvtx::kRangeEnd, NVTX_CBID_CORE_RangeEnd);
VALUE(nvtx::kRangePushEx, NVTX_CBID_CORE_RangePushEx);
VALUE(nvtx::kRangePushA, NVTX_CBID_CORE_RangePushA);
VALUE(nvtx::kRangePushW, NVTX_CBID_CORE_RangePushW);
VALUE(nvtx::kRangePop, NVTX_CBID_CORE_RangePop);
VALUE(nvtx::kNameOsThreadA, NVTX_CBID_CORE_NameOsThreadA);
VALUE(nvtx::kNameOsThreadW, NVTX_CBID_CORE_NameOsThreadW);
VALUE(nvtx::kDomainRangeStartEx, NVTX_CBID_CORE2_DomainRangeStartEx);
VALUE(nvtx::kDomainRangeEnd, NVTX_CBID_CORE2_DomainRangeEnd);
VALUE(nvtx::kDomainRangePushEx, NVTX_CBID_CORE2_DomainRangePushEx);
VALUE(nvtx::kDomainRangePop, NVTX_CBID_CORE2_DomainRangePop);
VALUE(nvtx::kDomainRegisterStringA, NVTX_CBID_CORE2_DomainRegisterStringA);
VALUE(nvtx::kDomainRegisterStringW, NVTX_CBID_CORE2_DomainRegisterStringW);
VALUE(nvtx::kDomainCreateA, NVTX_CBID_CORE2_DomainCreateA);
VALUE(nvtx::kDomainCreateW, NVTX_CBID_CORE2_DomainCreateW);

}  // namespace
