#pragma once

#include <string_view>

#include "cuda/call_table.h"
#include "events/event.h"
#include "stream/encoder.h"
#include "stream/thread_names.h"

namespace gpuspan {

// Cuts PyTorch's serial numbers off a range's name, and says whose form the name is in.
wire::Origin Normalise(const Event& event, std::string_view& name);

// Turns threads' events into records.
class EventWriter {
 public:
  EventWriter(Encoder& encoder, ThreadNames& threads, const CallTable& calls)
      : encoder_(encoder), threads_(threads), calls_(calls) {}

  void Write(const Event& event, std::string_view text);

 private:
  void WriteFields(const Event& event, std::string_view text);

  Encoder& encoder_;
  ThreadNames& threads_;
  const CallTable& calls_;
};

}  // namespace gpuspan
