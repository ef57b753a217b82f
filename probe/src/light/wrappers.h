#pragma once

#include <cstdint>
#include <string>

#include "cuda/libraries.h"
#include "driver.h"
#include "sampled/graph_calls.h"

namespace gpuspan::light {

// Sees to it that every way from the program to the driver passes the shim's wrappers.
// Each problem is a cause and its fix, and follows the name of the setting that needs the wrappers.
class Wrappers {
 public:
  explicit Wrappers(const Libraries& libraries) : libraries_(libraries) {}

  // For settings that need none: the shim hands out no more.
  static void Decline();

  // Call it first. Returns the problem if the shim is missing or cannot see look-ups.
  std::string Find();

  // Wraps the imports of the files that are new, and tells `graphs` unless it is null. Returns any problem.
  std::string WrapNewFiles(sampled::GraphCalls* graphs);

  gpuspan_shim_driver& shim() const { return *shim_; }

 private:
  const Libraries& libraries_;
  gpuspan_shim_driver* shim_ = nullptr;
  uint64_t loads_ = 0;
};

}  // namespace gpuspan::light
