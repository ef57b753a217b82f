#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cuda/tracer.h"
#include "source.h"

namespace gpuspan {

// Serves the collector's requests under `mode: on_demand`: attaches to CUPTI, traces, lets go and answers.
class Captures {
 public:
  // `flush` writes what has finished, and returns the time by which all is complete.
  Captures(const Source::Parts& parts, Tracer& tracer, std::function<uint64_t()> flush)
      : parts_(parts), tracer_(tracer), flush_(std::move(flush)) {}

  // Returns how long the next call may wait.
  uint64_t Step();

 private:
  enum class State : uint8_t { kIdle, kTracing, kDraining, kLettingGo };

  void Listen();
  void Begin(uint64_t duration);
  void Enter(State state, uint64_t patience);
  void Answer(const std::string& refusal);

  const Source::Parts& parts_;
  Tracer& tracer_;
  const std::function<uint64_t()> flush_;
  State state_ = State::kIdle;
  std::optional<uint64_t> requested_;  // a duration
  uint64_t deadline_ = 0, ended_ = 0, disconnections_ = 0;
  bool awaited_ = false;  // whether the collector that asked is still there
};

}  // namespace gpuspan
