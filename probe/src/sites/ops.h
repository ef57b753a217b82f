// Observes PyTorch's ops, for what a call's own stack does not say: the shapes of the op's inputs, and in a backward
// pass the stack of the forward op. It also gives each op its range. sdk/python/gpuspan/_sites.py is the other half.
#pragma once

#include <cstdint>

#include "events/thread_log.h"

namespace gpuspan::sites {

// The node of a backward pass that a thread is running. All is zero outside one, and where ops are not observed.
struct Node {
  uint64_t forward_stack = 0, module = 0;
  const void* frame = nullptr;  // the thread's innermost as the node started
};

Node CurrentNode();

// Whether the thread works for a backward pass. It is known even where ops are not observed.
bool InBackwardPass();

// Returns the hash of the innermost op's inputs, or 0.
uint64_t TellInputs(ThreadLog& log);

// Opens a window of shapes at once, so that even the capture's first op has them.
void BeginCapture();

}  // namespace gpuspan::sites
