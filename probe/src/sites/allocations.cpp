#include "sites/allocations.h"

#include <algorithm>
#include <map>
#include <new>
#include <tuple>
#include <vector>

#include "events/ranges.h"
#include "os/os.h"
#include "sites/capture.h"
#include "sites/shape_windows.h"
#include "sites/slots.h"

namespace gpuspan::sites {
namespace {

constexpr uint64_t kLarge = 1 << 20;
constexpr size_t kMaxHolders = (kMaxEventText - sizeof(Shortage)) / sizeof(Holder);

// The size and the two stacks of the latest large allocation at each address.
constexpr size_t kSlots = 1 << 17;
Slots<3, kSlots> allocations;

// No two large allocations start in the same mebibyte, so those on one GPU rarely share a slot.
uint64_t KeyOf(uint64_t address) { return address / kLarge | address % kLarge << 44; }

// Returns 0 for a small tensor.
uint64_t LargeAddress(const char* tensor) {
  const torch::Storage storage = torch::Layout::StorageOf(tensor);
  return storage.bytes >= kLarge ? storage.address : 0;
}

// A block that the SDK found in use.
struct Block {
  uint64_t address, requested, bytes;
};

std::vector<Holder> LargestHolders(const Block* blocks, size_t count) {
  std::map<std::tuple<uint64_t, uint64_t, uint64_t>, Holder> by_site;
  for (size_t i = 0; i < count; i++) {
    auto [size, stack, forward] = allocations.Get(KeyOf(blocks[i].address));
    // Code that calls the allocator itself has since taken the address.
    if (size != blocks[i].requested) stack = forward = 0;
    Holder& holder = by_site[{stack, forward, stack == 0 && forward == 0 ? blocks[i].bytes : 0}];
    holder = {stack, forward, holder.bytes + blocks[i].bytes, holder.blocks + 1};
  }
  std::vector<Holder> holders;
  holders.reserve(by_site.size());
  for (const auto& [site, holder] : by_site) holders.push_back(holder);
  std::sort(holders.begin(), holders.end(), [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
  holders.resize(std::min(holders.size(), kMaxHolders));
  return holders;
}

}  // namespace

void LargeInputs::Read(const torch::Layout& layout, const void* record) {
  count_ = 0;
  const torch::Values values = layout.Inputs(record);
  for (size_t i = 0; i < values.count; i++) {
    const uint64_t address = layout.IsTensor(values[i]) ? LargeAddress(values[i]) : 0;
    if (address == 0) continue;
    if (count_ < addresses_.size()) addresses_[count_] = address;
    count_++;
  }
}

bool LargeInputs::MayInclude(uint64_t address) const {
  if (count_ > addresses_.size()) return true;
  return std::find(addresses_.begin(), addresses_.begin() + count_, address) != addresses_.begin() + count_;
}

void NoteAllocations(const torch::Layout& layout, const void* record, const LargeInputs& inputs) {
  const torch::Values outputs = layout.Outputs(record);
  for (size_t i = 0; i < outputs.count; i++) {
    const uint64_t address = layout.IsTensor(outputs[i]) ? LargeAddress(outputs[i]) : 0;
    if (address == 0 || inputs.MayInclude(address)) continue;
    const Site site = Stacks();
    const Slots<3, kSlots>::Value noted{torch::Layout::StorageOf(outputs[i]).bytes, site.stack, site.forward};
    allocations.Put(KeyOf(address), noted);
    shape_windows.CountAllocation(noted[0]);
  }
}

// For the Python SDK alone, from PyTorch's observer of out-of-memory errors.
GPUSPAN_EXPORT void gpuspan_python_out_of_memory(uint32_t device, const Shortage* shortage, const Block* blocks,
                                                 size_t count) {
  std::vector<Holder> holders;
  try {
    holders = LargestHolders(blocks, count);
  } catch (const std::bad_alloc&) {
    holders.clear();
  }
  const Site site = Stacks();
  Event event = MakeEvent(wire::Type::kOutOfMemory, device);
  event.values[0] = site.stack;
  event.values[1] = site.forward;
  Emit(event, {reinterpret_cast<const char*>(shortage), sizeof *shortage},
       {reinterpret_cast<const char*>(holders.data()), holders.size() * sizeof(Holder)});
}

}  // namespace gpuspan::sites
