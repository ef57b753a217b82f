#pragma once

#include <string>
#include <string_view>

#include "abi/cupti.h"
#include "cuda/call_table.h"
#include "cuda/kernel_identities.h"
#include "cuda/own_calls.h"
#include "stream/encoder.h"

namespace gpuspan {

constexpr size_t kMaxUnfinished = 16;

// An `unfinished` record. What is unknown is 0 or empty.
struct Unfinished {
  cupti::Kind kind;
  uint32_t correlation, device, stream, thread;
  uint64_t launched;
  std::string symbol;
  std::string_view function;

  void Write(Encoder& encoder) const;
};

// Names the work that has held one of CUPTI's buffers back for over half a second. Call it after a flush.
//
// Only a forced flush would deliver those records, and their times would then be lost. So this reads a copy of the
// buffer, which is the probe's own memory, and leaves CUPTI undisturbed.
void WriteUnfinished(Encoder& encoder, const cupti::Functions& cupti, const CallTable& calls, const OwnCalls& own_calls,
                     KernelIdentities& identities);

}  // namespace gpuspan
