#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "stream/encoder.h"

namespace gpuspan {

// What the probe cannot see, and why. Each is written once in a segment.
class Notices {
 public:
  void Add(const std::string& text) {
    if (std::find(texts_.begin(), texts_.end(), text) == texts_.end()) texts_.push_back(text);
  }

  void WriteNew(Encoder& encoder) {
    for (; written_ < texts_.size(); written_++) encoder.Property(wire::Property::kFact, "notice", texts_[written_]);
  }

  void Repeat() { written_ = 0; }

 private:
  std::vector<std::string> texts_;
  size_t written_ = 0;
};

}  // namespace gpuspan
