#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "stream/encoder.h"

namespace gpuspan {

// Each enum is in the order of its words in settings.cpp, the default first.
enum class Mode : uint8_t { kContinuous, kSampled, kOnDemand, kLight };
enum class Api : uint8_t { kLaunches, kRuntime, kDriver, kActions, kAll };
enum class Graphs : uint8_t { kWhole, kNodes, kSampled };

// What to trace: from the environment, else from the collector's offer, else the defaults.
class Settings {
 public:
  // Returns what is wrong with the variables, or nothing.
  std::string ReadEnvironment();

  // Whether an offer could change nothing.
  bool Complete() const;

  // Fills what is unset from a settings frame. Keys and values that this probe lacks are ignored.
  void Accept(std::string_view offer);

  Mode mode() const { return static_cast<Mode>(Choice(kMode)); }
  Api api() const { return static_cast<Api>(Choice(kApi)); }
  Graphs graphs() const { return static_cast<Graphs>(Choice(kGraphs)); }
  // Without CUPTI each op would cost two events on the device.
  bool ops() const { return Choice(kOps) != 0 && uses_cupti(); }
  bool uses_cupti() const { return mode() != Mode::kLight && mode() != Mode::kSampled; }
  // CUPTI's callbacks take these, so the modes that do without CUPTI have none.
  bool stacks() const { return Choice(kStacks) != 0 && uses_cupti(); }
  bool shapes() const { return Choice(kShapes) != 0 && ops(); }
  // Whether the driver calls inside runtime calls are reported.
  bool nests() const { return api() == Api::kActions || api() == Api::kAll; }
  // Of the time, for Mode::kSampled and Graphs::kSampled: above 0, and at most 1.
  double share() const;
  void set_mode(Mode mode) { choices_[kMode] = static_cast<int>(mode); }
  void set_graphs(Graphs graphs) { choices_[kGraphs] = static_cast<int>(graphs); }

  void Write(Encoder& encoder) const;

 private:
  enum Key : uint8_t { kMode, kApi, kGraphs, kOps, kStacks, kShapes, kKeys };
  static constexpr int kUnset = -1;

  size_t Choice(size_t key) const { return choices_[key] == kUnset ? 0 : static_cast<size_t>(choices_[key]); }

  std::array<int, kKeys> choices_{kUnset, kUnset, kUnset, kUnset, kUnset, kUnset};
  std::string share_;  // as it was given, or empty
};

}  // namespace gpuspan
