#pragma once

#include <string>
#include <vector>

#include "cuda/libraries.h"
#include "stream/encoder.h"

namespace gpuspan {

// The properties that say which process this is. They are read once, since the application may edit its environment.
class Facts {
 public:
  // Without libraries, in a process that has not initialised CUDA, the driver's version is left out.
  void Read(const Libraries* libraries);
  void Write(Encoder& encoder) const;

 private:
  struct Property {
    wire::Property kind;
    const char* key;
    std::string value;
  };
  std::vector<Property> properties_;
};

}  // namespace gpuspan
