// Remembers which stack allocated each large tensor, so that an out-of-memory error can say what filled the GPU.
// An op has allocated those of its outputs that share no memory with its inputs.
#pragma once

#include <array>
#include <cstdint>

#include "sites/torch_layout.h"

namespace gpuspan::sites {

// The addresses of an op's inputs that are large enough to be remembered.
class LargeInputs {
 public:
  void Read(const torch::Layout& layout, const void* record);
  bool MayInclude(uint64_t address) const;

 private:
  std::array<uint64_t, 16> addresses_;
  size_t count_ = 0;  // goes on counting past those
};

// As an op ends.
void NoteAllocations(const torch::Layout& layout, const void* record, const LargeInputs& inputs);

}  // namespace gpuspan::sites
