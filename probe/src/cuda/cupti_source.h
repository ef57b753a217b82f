#pragma once

#include <optional>

#include "cuda/activity_writer.h"
#include "cuda/captures.h"
#include "cuda/tracer.h"
#include "source.h"

namespace gpuspan {

// Calls and device work as CUPTI reports them: all the time, or in captures.
class CuptiSource final : public Source {
 public:
  CuptiSource(Parts parts, CallTable& calls) : parts_(std::move(parts)), calls_(calls) {}

  std::string Start() override;
  void Stop() override { tracer_.Stop(); }
  bool Admit(const Event& event) override;
  void Repeat() override;
  uint64_t Read() override;
  uint64_t Flush(bool final) override;

 private:
  void WriteState();
  void PrepareTwins();
  void StartTwins();
  void ReadBuffers();
  uint64_t Collect(bool final);

  const Parts parts_;
  Encoder& encoder_ = parts_.encoder;
  CallTable& calls_;
  CodeTable code_;
  FunctionTable functions_;
  Profiler profiler_{parts_.libraries};
  Tracer tracer_{parts_.libraries, parts_.settings, calls_, code_, functions_, profiler_};
  Shapes shapes_{encoder_, code_};
  Origins origins_{encoder_, parts_.open_events, parts_.settings, parts_.sites};
  KernelIdentities identities_{parts_.libraries, code_, functions_, origins_};
  OwnCalls own_calls_;
  ActivityWriter activity_{encoder_,   parts_.threads, calls_,           parts_.devices, shapes_,
                           origins_,   identities_,    tracer_.graphs(), tracer_.tail(), profiler_.profiled_calls(),
                           own_calls_, parts_.sites};
  std::optional<Captures> captures_;

  // Under `graphs: sampled`.
  light::Wrappers wrappers_{parts_.libraries};
  TwinLauncher* launcher_ = nullptr;
  std::optional<TwinWriter> twins_;

  Graphs graphs_written_ = Graphs::kWhole;
  uint64_t flushed_ = 0;
  uint64_t complete_ = 0;
};

}  // namespace gpuspan
