#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "light/hooks.h"
#include "light/wrappers.h"
#include "sampled/log_writer.h"
#include "source.h"

namespace gpuspan {

// `mode: light`: times graph launches and intervals with CUDA's events, and never loads CUPTI.
// `mode: sampled` is the same with a sampler.
class LightSource : public Source {
 public:
  explicit LightSource(Parts parts) : parts_(std::move(parts)) {}

  std::string Start() override;
  void Stop() override { light::Unhook(); }
  void Repeat() override;
  uint64_t Read() override;
  uint64_t Flush(bool final) override;

 private:
  void MakeTimer();
  std::string WrapAll();
  void Write(light::Timing& timing);
  void WriteWork(const light::Timing& timing);
  void WriteUnfinished();

  Parts parts_;
  Encoder& encoder_ = parts_.encoder;
  light::Wrappers wrappers_{parts_.libraries};
  light::Timer* timer_ = nullptr;
  std::optional<sampled::LogWriter> logs_;  // in `mode: sampled`
  std::string mode_;                        // as messages name it
  std::string shortfall_;                   // why `sampled` is only `light`
  std::string stopped_;                     // why, if it has
};

}  // namespace gpuspan
