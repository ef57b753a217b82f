#include "cuda/unfinished.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "cuda/buffers.h"
#include "cuda/clock.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using cupti::Kind;

constexpr uint64_t kPatience = 500 * kMillisecond;
constexpr size_t kMaxBuffers = 8;
constexpr size_t kMaxSymbol = 4096;
constexpr size_t kLargestRecord = 1024;

// CUPTI may be writing what is read, so the kernel does the reading: a bad address is then an error, not a crash.
bool Copy(const void* from, void* to, size_t size) {
  const iovec local{to, size};
  const iovec remote{const_cast<void*>(from), size};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

std::string CopyText(const char* text) {
  constexpr size_t kPiece = 256;  // aligned, so none crosses a page
  std::string copy;
  while (text != nullptr && copy.size() < kMaxSymbol) {
    char piece[kPiece];
    const size_t size = kPiece - reinterpret_cast<uintptr_t>(text) % kPiece;
    if (!Copy(text, piece, size)) return {};
    const size_t length = strnlen(piece, size);
    copy.append(piece, length);
    text = length == size ? text + size : nullptr;
  }
  return copy;
}

// CUPTI sets the top bit of an unfinished record's kind, and will not step over such a record. Where records start
// is not known yet, but they are aligned, and another field that looks the same is none that is read here.
void Unmark(std::vector<uint64_t>& copy) {
  constexpr uint32_t kMark = 1U << 31;
  for (uint64_t& word : copy) {
    const auto kind = static_cast<Kind>(static_cast<uint32_t>(word) ^ kMark);
    if (kind == Kind::kKernel || kind == Kind::kMemcpy || kind == Kind::kPeerMemcpy || kind == Kind::kMemset ||
        kind == Kind::kGraph) {
      word ^= kMark;
    }
  }
}

class Search {
 public:
  Search(const CallTable& calls, const OwnCalls& own_calls, KernelIdentities& identities)
      : calls_(calls), own_calls_(own_calls), identities_(identities) {}

  void Take(const cupti::Activity& record, uint64_t handout) {
    if (record.kind == Kind::kKernel && !own_calls_.Has(reinterpret_cast<const cupti::Kernel&>(record))) {
      if (Unfinished* launch = Add<cupti::Kernel>(record, handout)) {
        const auto& kernel = reinterpret_cast<const cupti::Kernel&>(record);
        launch->symbol = identities_.NameUnfinished(CopyText(kernel.name), kernel.correlation, kernel.node);
      }
    }
    if (record.kind == Kind::kMemcpy) Add<cupti::Memcpy>(record, handout);
    if (record.kind == Kind::kPeerMemcpy) Add<cupti::PeerMemcpy>(record, handout);
    if (record.kind == Kind::kMemset) Add<cupti::Memset>(record, handout);
    if (record.kind == Kind::kGraph) Add<cupti::Graph>(record, handout);
    if (record.kind == Kind::kRuntime || record.kind == Kind::kDriver) {
      const auto& call = reinterpret_cast<const cupti::Call&>(record);
      Unfinished* launch = Find(call.correlation);
      if (launch == nullptr) return;
      const auto domain = record.kind == Kind::kDriver ? cupti::Domain::kDriver : cupti::Domain::kRuntime;
      launch->function = calls_.Find(domain, call.function).name;
      if (const auto time = cupti_clock::ToSteady(call.start, call.end, Now())) {
        launch->launched = time->start;
        launch->thread = call.thread;
      }
    }
  }

  const std::vector<Unfinished>& launches() const { return launches_; }

 private:
  Unfinished* Find(uint32_t correlation) {
    const auto found = std::find_if(launches_.begin(), launches_.end(),
                                    [&](const Unfinished& launch) { return launch.correlation == correlation; });
    return found != launches_.end() ? &*found : nullptr;
  }

  // Of a graph's nodes, it takes the first that is unfinished.
  template <class Work>
  Unfinished* Add(const cupti::Activity& record, uint64_t handout) {
    const auto& work = reinterpret_cast<const Work&>(record);
    if (work.end != 0 || launches_.size() == kMaxUnfinished || Find(work.correlation) != nullptr) return nullptr;
    return &launches_.emplace_back(
        Unfinished{record.kind, work.correlation, work.device, work.stream, 0, handout, {}, {}});
  }

  const CallTable& calls_;
  const OwnCalls& own_calls_;
  KernelIdentities& identities_;
  std::vector<Unfinished> launches_;
};

}  // namespace

void WriteUnfinished(Encoder& encoder, const cupti::Functions& cupti, const CallTable& calls, const OwnCalls& own_calls,
                     KernelIdentities& identities) {
  const uint64_t now = Now();
  if (buffers::OldestHandout() > now - std::min(now, kPatience)) return;
  Search search(calls, own_calls, identities);
  for (const buffers::Held& held : buffers::Oldest(kMaxBuffers)) {
    std::vector<uint64_t> copy((held.size + kLargestRecord) / sizeof(uint64_t));
    auto* bytes = reinterpret_cast<uint8_t*>(copy.data());
    if (!Copy(held.bytes, bytes, held.size)) return;
    Unmark(copy);
    // A buffer is handed out zeroed, so its records end at the first of no kind.
    cupti::Activity* record = nullptr;
    while (cupti.ActivityGetNextRecord(bytes, held.size, &record) == cupti::kSuccess &&
           record->kind != Kind::kInvalid) {
      search.Take(*record, held.handout);
    }
  }
  for (const Unfinished& launch : search.launches()) launch.Write(encoder);
}

void Unfinished::Write(Encoder& encoder) const {
  uint64_t number = 1;  // of a copy, in the stream
  if (kind == Kind::kKernel) number = 0;
  if (kind == Kind::kMemset) number = 2;
  if (kind == Kind::kGraph) number = 3;
  encoder.Begin(wire::Type::kUnfinished).Unsigned(launched).Unsigned(number);
  encoder.Unsigned(correlation).Unsigned(device).Unsigned(stream);
  encoder.Bytes(symbol).Bytes(function).Unsigned(thread).End();
}

}  // namespace gpuspan
