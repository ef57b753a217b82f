// The buffers that CUPTI fills with activity records. CUPTI asks for one on a launch's path,
// so handing it out takes no lock and no malloc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "abi/cupti.h"

namespace gpuspan::buffers {

// Returns false if there is no address space for them. Call it once.
bool Setup(const cupti::Functions& cupti);

// Hands out only small buffers, which fill sooner and are asked for more often. Call it before any is handed out.
void KeepSmall();

// A profiler that starts unseen loses the records that fill the probe's last buffers, and may free them.
// So this makes them a sixteenth of the size, and takes each from malloc on its first use. Likewise, call it first.
void ExpectStrangers();
bool ExpectsStrangers();

// CUPTI's callbacks. A buffer is handed out zeroed.
void Request(uint8_t** buffer, size_t* size, size_t* max_records);
void Complete(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid);

// Whether a buffer lies in the probe's own memory, which no other client may free.
int Owns(const uint8_t* buffer);

// The rest is for the probe's thread.

// Passes on the records of the buffers that CUPTI has completed, and calls `before` ahead of each batch.
void Read(const std::function<void()>& before, const std::function<void(const cupti::Activity&)>& handle);

// Frees the buffers that have waited long enough for a late record: late_records.h says what that is.
// Returns how many such records have come since the last call.
uint64_t TakeLateRecords();

// Frees those buffers unread, with no call of CUPTI.
void Discard();

// When the oldest buffer that is still unread was handed out, or UINT64_MAX if there is none.
uint64_t OldestHandout();

// A buffer that CUPTI has, and may be writing. What it has not written is zero.
struct Held {
  const uint8_t* bytes;
  size_t size;
  uint64_t handout;
};

// At most so many of the unread buffers, oldest first.
std::vector<Held> Oldest(size_t count);

// Stops waiting for the buffers that CUPTI holds: another client will be given them.
void Abandon();

// How many records were dropped since the last call because the probe's thread fell behind.
uint64_t TakeDropped();

}  // namespace gpuspan::buffers
