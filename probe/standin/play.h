// The verbs of `play`, which play.cpp lists.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace play {

// What follows a verb: launch:gemm:10 has two.
struct Arguments {
  std::vector<std::string> values;

  std::string Text(size_t index) const { return index < values.size() ? values[index] : ""; }
  uint64_t Number(size_t index, uint64_t otherwise) const {
    return index < values.size() ? std::stoull(values[index]) : otherwise;
  }
};

using Verbs = std::map<std::string, std::function<void(const Arguments&)>>;

void AddCudaVerbs(Verbs& verbs);
void AddNvtxVerbs(Verbs& verbs);
void AddStreamVerbs(Verbs& verbs);
void AddSdkVerbs(Verbs& verbs);
void AddOsVerbs(Verbs& verbs);

// A symbol of the library that a variable names, or null if the variable is unset.
void* Injected(const char* variable, const char* symbol);

}  // namespace play
