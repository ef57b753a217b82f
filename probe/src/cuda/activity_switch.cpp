#include "cuda/activity_switch.h"

#include <utility>

#include "cuda/buffers.h"
#include "cuda/clock.h"

namespace gpuspan {

using cupti::Domain;
using cupti::Kind;

cupti::Result ActivitySwitch::Register() const {
  // A flush retires each thread's buffer, but one that all threads share stays until it is full.
  uint8_t on = 1;
  size_t size = sizeof on;
  if (libraries_.cupti_version < cupti::kVersion12_3 ||
      cupti_.ActivitySetAttribute(cupti::kPerThreadBuffers, &size, &on) != cupti::kSuccess) {
    buffers::KeepSmall();
  }
  if (const auto result = cupti_.SetThreadIdType(cupti::kSystemThreadIds)) return result;
  if (const auto result = cupti_.ActivityRegisterTimestampCallback(cupti_clock::Read)) return result;
  if (const auto result = cupti_.ActivityRegisterCallbacks(buffers::Request, buffers::Complete)) return result;
  TakeDropped();  // those were the host's
  return cupti::kSuccess;
}

void ActivitySwitch::HandOver(const gpuspan_shim& host) const {
  cupti_.SetThreadIdType(cupti::kPthreadIds);
  if (void* request = __atomic_load_n(&host.request, __ATOMIC_SEQ_CST)) {
    void* complete = __atomic_load_n(&host.complete, __ATOMIC_SEQ_CST);
    cupti_.ActivityRegisterCallbacks(reinterpret_cast<cupti::RequestBuffer>(request),
                                     reinterpret_cast<cupti::CompleteBuffer>(complete));
  }
  if (void* timestamp = __atomic_load_n(&host.timestamp, __ATOMIC_SEQ_CST)) {
    cupti_.ActivityRegisterTimestampCallback(reinterpret_cast<cupti::Timestamp>(timestamp));
  }
}

cupti::Result ActivitySwitch::SetWork(bool on) {
  if (std::exchange(work_on_, on) == on) return cupti::kSuccess;
  for (const Kind kind : {Kind::kKernel, Kind::kMemcpy, Kind::kPeerMemcpy, Kind::kMemset}) {
    const cupti::Result result = on ? cupti_.ActivityEnable(kind) : cupti_.ActivityDisable(kind);
    if (on && result != cupti::kSuccess) return result;
  }
  return cupti::kSuccess;
}

void ActivitySwitch::SetCalls(bool on) {
  if (std::exchange(calls_on_, on) == on) return;
  for (const Domain domain : {Domain::kRuntime, Domain::kDriver}) {
    const Kind kind = domain == Domain::kDriver ? Kind::kDriver : Kind::kRuntime;
    if (on) {
      EnableCalls(domain, kind);
    } else {
      // Not function by function: a thread that is inside one would keep its correlation id for good.
      cupti_.ActivityDisable(kind);
    }
  }
}

void ActivitySwitch::EnableCalls(Domain domain, Kind kind) const {
  const auto set_one = domain == Domain::kDriver ? cupti_.ActivityEnableDriverApi : cupti_.ActivityEnableRuntimeApi;
  // Enabling single functions works only at CUDA's initialisation. Later, enable all and then disable the rest.
  const bool subtract = late_ || set_one == nullptr || CallTable::TracesAll(settings_.api(), domain);
  if (subtract) cupti_.ActivityEnable(kind);
  if (set_one == nullptr) return;
  const auto& functions = calls_.Of(domain);
  for (uint32_t id = 0; id < functions.size(); id++) {
    if (!functions[id].name.empty() && functions[id].traced != subtract) set_one(id, subtract ? 0 : 1);
  }
}

uint64_t ActivitySwitch::TakeDropped() const {
  size_t dropped = 0;
  return cupti_.ActivityGetNumDroppedRecords(nullptr, 0, &dropped) == cupti::kSuccess ? dropped : 0;
}

}  // namespace gpuspan
