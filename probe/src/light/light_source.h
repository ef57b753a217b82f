#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "light/hooks.h"
#include "source.h"

namespace gpuspan {

// `mode: light`: times graph launches and intervals with CUDA's events, and never loads CUPTI.
class LightSource : public Source {
 public:
  explicit LightSource(Parts parts) : parts_(std::move(parts)) {}

  // In any other mode: the shim hands out no more wrappers.
  static void Decline();

  std::string Start() override;
  void Stop() override { light::Unhook(); }
  void Repeat() override;
  uint64_t Read() override;
  uint64_t Flush(bool final) override;

 private:
  std::string WrapAll();
  void Write(const light::Timing& timing);
  void WriteUnfinished();

  Parts parts_;
  Encoder& encoder_ = parts_.encoder;
  gpuspan_shim_driver* shim_ = nullptr;
  light::Timer& timer_ = *new light::Timer;
  uint64_t loads_ = 0;
  std::string stopped_;  // why, if it has
};

}  // namespace gpuspan
