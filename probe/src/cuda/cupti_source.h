#pragma once

#include "cuda/activity_writer.h"
#include "cuda/tracer.h"
#include "source.h"

namespace gpuspan {

// Calls and device work as CUPTI reports them.
class CuptiSource final : public Source {
 public:
  CuptiSource(Parts parts, CallTable& calls) : parts_(std::move(parts)), calls_(calls) {}

  std::string Start() override;
  void Stop() override { tracer_.Stop(); }
  void Repeat() override;
  uint64_t Read() override;
  uint64_t Flush(bool final) override;

 private:
  void WriteState();
  void ReadBuffers();

  const Parts parts_;
  Encoder& encoder_ = parts_.encoder;
  CallTable& calls_;
  CodeTable code_;
  Profiler profiler_{parts_.libraries};
  Tracer tracer_{parts_.libraries, parts_.settings, calls_, code_, profiler_};
  Shapes shapes_{encoder_, code_};
  ActivityWriter activity_{encoder_, parts_.threads, calls_, parts_.devices, shapes_, profiler_.ledger()};

  size_t notices_written_ = 0;
  uint64_t complete_ = 0;
};

}  // namespace gpuspan
