#include "cuda/libraries.h"

#include <dlfcn.h>

#include "cuda/cupti_search.h"

namespace gpuspan {
namespace {

class Binder {
 public:
  Binder(void* library, const gpuspan_shim* shim) : library_(library), shim_(shim) {}

  template <class Function>
  void Optional(Function*& function, const char* name) {
    // The shim's dlsym would take the probe for the host's profiler.
    function = reinterpret_cast<Function*>(shim_ != nullptr ? shim_->dlsym(library_, name) : dlsym(library_, name));
  }

  template <class Function>
  void Required(Function*& function, const char* name) {
    Optional(function, name);
    if (function == nullptr && missing_ == nullptr) missing_ = name;
  }

  const char* missing() const { return missing_; }

 private:
  void* library_;
  const gpuspan_shim* shim_;
  const char* missing_ = nullptr;
};

std::string BindDriver(Libraries& libraries) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return "libcuda.so.1 is not loaded; let the driver load the probe by CUDA_INJECTION64_PATH";
  driver::Functions& f = libraries.driver;
  Binder bind(library, libraries.shim);
  bind.Required(f.DriverGetVersion, "cuDriverGetVersion");
  bind.Required(f.DeviceGetCount, "cuDeviceGetCount");
  bind.Required(f.DeviceGet, "cuDeviceGet");
  bind.Required(f.DeviceGetName, "cuDeviceGetName");
  bind.Required(f.DeviceGetAttribute, "cuDeviceGetAttribute");
  bind.Required(f.DeviceGetUuid, "cuDeviceGetUuid");
  bind.Required(f.DeviceGetUuid_v2, "cuDeviceGetUuid_v2");
  bind.Required(f.CtxGetDevice, "cuCtxGetDevice");
  bind.Required(f.CtxSynchronize, "cuCtxSynchronize");
  bind.Required(f.CtxPushCurrent, "cuCtxPushCurrent_v2");
  bind.Required(f.CtxPopCurrent, "cuCtxPopCurrent_v2");
  bind.Required(f.GraphCreate, "cuGraphCreate");
  bind.Required(f.GraphDestroy, "cuGraphDestroy");
  bind.Optional(f.CtxRecordEvent, "cuCtxRecordEvent");
  bind.Optional(f.EventCreate, "cuEventCreate");
  bind.Optional(f.EventQuery, "cuEventQuery");
  bind.Optional(f.EventDestroy, "cuEventDestroy_v2");
  if (bind.missing() != nullptr || f.DriverGetVersion(&libraries.driver_version) != driver::kSuccess ||
      libraries.driver_version < 12000) {
    return "the NVIDIA driver is older than CUDA 12; install release 525 or later";
  }
  return {};
}

void BindProfiler(Libraries& libraries, void* library) {
  cupti::profiler::Functions& f = libraries.profiler;
  Binder bind(library, libraries.shim);
  bind.Required(f.ProfilerInitialize, "cuptiProfilerInitialize");
  bind.Required(f.DeviceGetChipName, "cuptiDeviceGetChipName");
  bind.Required(f.GetCounterAvailability, "cuptiProfilerGetCounterAvailability");
  bind.Required(f.HostInit, "cuptiProfilerHostInitialize");
  bind.Required(f.HostDeinit, "cuptiProfilerHostDeinitialize");
  bind.Required(f.HostAddMetrics, "cuptiProfilerHostConfigAddMetrics");
  bind.Required(f.HostGetConfigSize, "cuptiProfilerHostGetConfigImageSize");
  bind.Required(f.HostGetConfig, "cuptiProfilerHostGetConfigImage");
  bind.Required(f.HostGetPasses, "cuptiProfilerHostGetNumOfPasses");
  bind.Required(f.HostEvaluate, "cuptiProfilerHostEvaluateToGpuValues");
  bind.Required(f.RangeEnable, "cuptiRangeProfilerEnable");
  bind.Required(f.RangeDisable, "cuptiRangeProfilerDisable");
  bind.Required(f.RangeGetDataSize, "cuptiRangeProfilerGetCounterDataSize");
  bind.Required(f.RangeInitializeData, "cuptiRangeProfilerCounterDataImageInitialize");
  bind.Required(f.RangeSetConfig, "cuptiRangeProfilerSetConfig");
  bind.Required(f.RangeStart, "cuptiRangeProfilerStart");
  bind.Required(f.RangeStop, "cuptiRangeProfilerStop");
  bind.Required(f.RangeDecode, "cuptiRangeProfilerDecodeData");
  bind.Required(f.RangeGetDataInfo, "cuptiRangeProfilerGetCounterDataInfo");
  libraries.has_profiler = bind.missing() == nullptr;
}

std::string BindCupti(Libraries& libraries, const std::string& path) {
  const std::string fix = "; set GPUSPAN_CUPTI to the libcupti.so.12 or libcupti.so.13 of the program's CUDA release";
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return std::string("cannot load CUPTI: ") + dlerror() + fix;
  cupti::Functions& f = libraries.cupti;
  Binder bind(library, libraries.shim);
  bind.Required(f.GetVersion, "cuptiGetVersion");
  bind.Required(f.GetResultString, "cuptiGetResultString");
  bind.Required(f.GetTimestamp, "cuptiGetTimestamp");
  bind.Required(f.GetCallbackName, "cuptiGetCallbackName");
  bind.Required(f.GetGraphId, "cuptiGetGraphId");
  bind.Required(f.GetGraphNodeId, "cuptiGetGraphNodeId");
  bind.Required(f.GetThreadIdType, "cuptiGetThreadIdType");
  bind.Required(f.SetThreadIdType, "cuptiSetThreadIdType");
  bind.Required(f.Subscribe, "cuptiSubscribe");
  bind.Required(f.Unsubscribe, "cuptiUnsubscribe");
  bind.Required(f.EnableCallback, "cuptiEnableCallback");
  bind.Required(f.ActivityRegisterCallbacks, "cuptiActivityRegisterCallbacks");
  bind.Required(f.ActivityRegisterTimestampCallback, "cuptiActivityRegisterTimestampCallback");
  bind.Required(f.ActivityGetAttribute, "cuptiActivityGetAttribute");
  bind.Required(f.ActivitySetAttribute, "cuptiActivitySetAttribute");
  bind.Required(f.ActivityEnable, "cuptiActivityEnable");
  bind.Required(f.ActivityDisable, "cuptiActivityDisable");
  bind.Required(f.ActivityFlushAll, "cuptiActivityFlushAll");
  bind.Required(f.ActivityGetNextRecord, "cuptiActivityGetNextRecord");
  bind.Required(f.ActivityGetNumDroppedRecords, "cuptiActivityGetNumDroppedRecords");
  bind.Required(f.Finalize, "cuptiFinalize");
  bind.Optional(f.GetGraphExecId, "cuptiGetGraphExecId");
  bind.Optional(f.ActivityEnableRuntimeApi, "cuptiActivityEnableRuntimeApi");
  bind.Optional(f.ActivityEnableDriverApi, "cuptiActivityEnableDriverApi");
  if (bind.missing() != nullptr) return path + " lacks " + bind.missing() + fix;
  BindProfiler(libraries, library);

  // Another major release may lay its records out differently.
  uint32_t& version = libraries.cupti_version;
  if (f.GetVersion(&version) != cupti::kSuccess || version < cupti::kVersion12 || version >= cupti::kVersion14) {
    return path + " has CUPTI version " + std::to_string(version) + ", which is not CUDA 12's or 13's" + fix;
  }
  return {};
}

}  // namespace

std::string Libraries::LoadDriver() {
  shim = static_cast<gpuspan_shim*>(dlsym(RTLD_DEFAULT, GPUSPAN_SHIM_SYMBOL));
  if (shim != nullptr) {
    shim_sees_dlsym = __atomic_load_n(&shim->saw_dlsym, __ATOMIC_SEQ_CST) != 0;
    __atomic_store_n(&shim->started, 1, __ATOMIC_SEQ_CST);
  }
  return BindDriver(*this);
}

std::string Libraries::LoadCupti() {
  const int major = driver_version < 13000 ? 12 : 13;
  const std::string path = FindCupti(major);
  if (!path.empty()) return BindCupti(*this, path);
  return "libcupti.so." + std::to_string(major) +
         " is not in pip's nvidia folders, the CUDA toolkit or the library path; "
         "set GPUSPAN_CUPTI or install nvidia-cuda-cupti";
}

void* Libraries::ResolveImport(void* file, const char* symbol) const {
  void* global = shim->dlsym(RTLD_DEFAULT, symbol);
  return global != nullptr ? global : shim->dlsym(file, symbol);
}

std::string Libraries::Describe(cupti::Result result) const {
  const char* text = nullptr;
  const bool known = cupti.GetResultString(result, &text) == cupti::kSuccess && text != nullptr;
  return known ? text : "error " + std::to_string(result);
}

}  // namespace gpuspan
