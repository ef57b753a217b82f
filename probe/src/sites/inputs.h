#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "events/thread_log.h"
#include "sites/torch_layout.h"

namespace gpuspan::sites {

// A copy of the shapes of an op's inputs, which PyTorch shows only as the op starts. Most ops launch nothing, so this
// is quick to make, and is put into words only for a launch.
class Inputs {
 public:
  // Inputs that do not fit are unknown.
  void Read(const torch::Layout& layout, std::string_view name, const void* record);

  // Returns their hash, or 0 if they are unknown.
  uint64_t Tell(ThreadLog& log) const;

 private:
  enum class Kind : uint8_t { kOther, kTensor, kTensors, kInteger, kIntegers };

  // Starts each input, and is followed by `count` numbers.
  struct Head {
    Kind kind;
    uint8_t count;
    uint16_t type;
    uint32_t repeated;  // a bit for each dimension that only repeats its elements
  };

  bool Add(Head head);
  bool AddTensor(const torch::Tensor& tensor);
  bool AddList(const torch::Layout& layout, torch::Values list, bool takes_numbers);
  std::string_view Spell(std::array<char, kMaxEventText>& buffer) const;

  // The name comes first, padded with zeros.
  static constexpr size_t kNameWords = 16;
  std::array<int64_t, kNameWords + 96> words_;
  size_t name_size_ = 0, first_input_ = 0, size_ = 0;
};

}  // namespace gpuspan::sites
