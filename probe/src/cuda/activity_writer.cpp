#include "cuda/activity_writer.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "cuda/clock.h"
#include "cuda/unfinished.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using cupti::Kind;
using wire::Type;

// The stream's values by CUpti_ActivityMemcpyKind and CUpti_ActivityMemoryKind. An array is device memory.
constexpr uint8_t kDirections[] = {0, 1, 2, 1, 2, 3, 3, 3, 3, 4, 5};
constexpr uint8_t kMemories[] = {0, 1, 2, 3, 3, 4, 3, 4};

template <size_t kSize>
uint64_t Translate(const uint8_t (&table)[kSize], uint8_t value) {
  return value < kSize ? table[value] : 0;
}

template <class Record>
const Record& As(const cupti::Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// The profiler launches a kernel of its own under the correlation id of the one that it reads.
bool IsProfilersOwn(const cupti::Kernel& kernel) {
  return kernel.name != nullptr && strstr(kernel.name, "WaitNs") != nullptr;
}

std::string EncodeCounters(const Reading& reading) {
  std::string pairs;
  for (size_t i = 0; i < kCounterKinds; i++) {
    if (!reading.known[i]) continue;
    uint64_t bits = 0;
    memcpy(&bits, &reading.values[i], sizeof bits);
    wire::AppendVarint(pairs, i);
    wire::AppendVarint(pairs, bits);
  }
  return pairs;
}

}  // namespace

void ActivityWriter::BeginBatch(std::optional<uint32_t> cut) {
  cut_ = cut;
  if (own_thread_ == 0) own_thread_ = ThreadId();
  now_ = Now();
}

bool ActivityWriter::IsCut(uint32_t correlation) const {
  return cut_ && correlation != 0 && static_cast<int32_t>(correlation - *cut_) > 0;
}

// After a fault, the work that was running or queued has no times. The first on some stream is what faulted.
template <class Work>
void ActivityWriter::DropUntimed(const Work& work) {
  encoder_.Dropped(wire::Drop::kNoTimes);
  if (work.end != 0 || stopped_streams_.size() == kMaxUnfinished) return;
  if (!stopped_streams_.emplace(work.device, work.stream).second) return;
  Unfinished unfinished{work.kind, work.correlation, work.device, work.stream, 0, now_, {}, {}};
  if constexpr (std::is_same_v<Work, cupti::Kernel>) unfinished.symbol = work.name != nullptr ? work.name : "";
  devices_.Discover();
  unfinished.Write(encoder_);
}

template <class Work>
std::optional<cupti_clock::Interval> ActivityWriter::TimeOf(const Work& work) {
  if (IsCut(work.correlation)) return std::nullopt;
  if constexpr (!std::is_same_v<Work, cupti::Graph>) {
    if (work.node != 0 && tail_.Spoils(work.correlation)) return std::nullopt;
  }
  const auto time = cupti_clock::ToSteady(work.start, work.end, now_);
  if (time) {
    devices_.Discover();
  } else {
    DropUntimed(work);
  }
  return time;
}

template <class Work>
bool ActivityWriter::BeginWork(Type type, const Work& work) {
  const auto time = TimeOf(work);
  if (!time) return false;
  if constexpr (!std::is_same_v<Work, cupti::Graph>) origins_.Restate(work.node, work.correlation);
  encoder_.Begin(type).Delta(time->start).Unsigned(time->duration).Delta(work.correlation);
  encoder_.Unsigned(work.device).Unsigned(work.stream);
  return true;
}

template <class Copy>
void ActivityWriter::WriteCopy(const Copy& copy) {
  if (!BeginWork(Type::kMemcpy, copy)) return;
  encoder_.Unsigned(copy.bytes).Unsigned(Translate(kDirections, copy.direction));
  encoder_.Unsigned(Translate(kMemories, copy.source)).Unsigned(Translate(kMemories, copy.destination));
  encoder_.Delta(copy.node).End();
}

void ActivityWriter::WriteGraph(const cupti::Graph& graph) {
  if (twins_ == nullptr) {
    if (BeginWork(Type::kGraph, graph)) encoder_.Unsigned(graph.graph).End();
  } else if (const auto time = TimeOf(graph)) {
    twins_->Add({time->start, time->duration, graph.correlation, graph.device, graph.stream, graph.graph});
  }
}

void ActivityWriter::WriteKernel(cupti::Kernel kernel) {
  if (own_calls_.Has(kernel)) return;
  const auto entry = profiled_calls_.Find(kernel.correlation, now_);
  const bool profiled = entry && entry->profiled;
  if (profiled && IsProfilersOwn(kernel)) return;
  const auto time = cupti_clock::ToSteady(kernel.start, kernel.end, now_);
  const auto [name, module] = identities_.Take(kernel, time ? time->start : now_);
  kernel.name = name;
  if (profiled) {
    WriteProfiledKernel(kernel, module, *entry);
    return;
  }
  const uint64_t shape = time ? shapes_.Define(kernel, time->start, module) : 0;
  if (BeginWork(Type::kKernel, kernel)) encoder_.Unsigned(shape).Delta(kernel.node).End();
}

void ActivityWriter::WriteProfiledKernel(cupti::Kernel kernel, uint32_t module, const ProfiledCalls::Entry& entry) {
  if (!entry.symbol.empty() && (kernel.name == nullptr || entry.symbol != kernel.name)) return;
  uint32_t& configured =
      configured_[{entry.symbol, kernel.block[0] * kernel.block[1] * kernel.block[2], kernel.dynamic_shared}];
  auto time = cupti_clock::ToSteady(kernel.start, kernel.end, now_);
  if (time) {
    configured = kernel.shared_configured;
  } else if (entry.finished != 0) {
    // An instrumented kernel's record has no times, and the shared memory that some other kernel had configured.
    time = {entry.launched, entry.finished - entry.launched};
    kernel.shared_configured = configured;
  } else {
    encoder_.Dropped(wire::Drop::kNoTimes);
    return;
  }
  const uint64_t shape = shapes_.Define(kernel, time->start, module);
  devices_.Discover();
  encoder_.Begin(Type::kProfiledKernel).Delta(time->start).Unsigned(time->duration).Delta(kernel.correlation);
  encoder_.Unsigned(kernel.device).Unsigned(kernel.stream).Unsigned(shape).Delta(kernel.node);
  encoder_.Unsigned(entry.reading.duration).Bytes(EncodeCounters(entry.reading)).End();
}

void ActivityWriter::Write(const cupti::Activity& record) {
  switch (record.kind) {
    case Kind::kDriver:
      WriteCall(cupti::Domain::kDriver, As<cupti::Call>(record));
      break;
    case Kind::kRuntime:
      WriteCall(cupti::Domain::kRuntime, As<cupti::Call>(record));
      break;
    case Kind::kKernel:
      WriteKernel(As<cupti::Kernel>(record));
      break;
    case Kind::kMemcpy:
      WriteCopy(As<cupti::Memcpy>(record));
      break;
    case Kind::kPeerMemcpy:
      WriteCopy(As<cupti::PeerMemcpy>(record));
      break;
    case Kind::kMemset: {
      const auto& memset = As<cupti::Memset>(record);
      if (BeginWork(Type::kMemset, memset)) encoder_.Unsigned(memset.bytes).Delta(memset.node).End();
      break;
    }
    case Kind::kGraph:
      WriteGraph(As<cupti::Graph>(record));
      break;
    default:
      break;
  }
}

void ActivityWriter::WriteCall(cupti::Domain domain, const cupti::Call& call) {
  const CallTable::Function& function = calls_.Find(domain, call.function);
  if (function.role == CallTable::Role::kGraphLaunch) graphs_.NoteLauncher(call.thread);
  // The probe's own questions about the devices are no part of the program.
  if (!function.traced || call.thread == own_thread_ || own_calls_.Has(call)) return;
  auto time = cupti_clock::ToSteady(call.start, call.end, now_);
  if (!time) {
    encoder_.Dropped(wire::Drop::kNoTimes);
    return;
  }
  const auto entry = profiled_calls_.Find(call.correlation, now_);
  if (entry) {
    // CUPTI leaves a call's own callbacks out of its time.
    const uint64_t end = std::max(time->start + time->duration, entry->end);
    time->start = std::min(time->start, entry->start);
    time->duration = end - time->start;
  } else if (profiled_calls_.IsOwnCall(call.thread, time->start)) {
    return;
  }
  threads_.Mention(call.thread, time->start);
  const uint64_t site = sites_.Define(sites_.TakeCall(call.correlation));
  encoder_.Begin(Type::kCall).Delta(time->start).Unsigned(time->duration).Delta(call.thread).Delta(call.correlation);
  encoder_.Text(function.name, Names::kFunctions).Unsigned(call.result);
  if (entry || site != 0) encoder_.Unsigned(entry ? 1 : 0);
  if (site != 0) encoder_.Unsigned(site);
  encoder_.End();
}

}  // namespace gpuspan
