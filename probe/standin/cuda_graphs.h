// The stand-in driver's graphs. Each thread has one: the latest that it captured, and the latest that it instantiated.
#pragma once

#include "standin.h"

namespace standin::graphs {

void BeginCapture();
void EndCapture();
bool Capturing();
void Capture(Work work);
void Instantiate();

// Gives the instantiated graph the work of the captured one, which has as many nodes.
void Update();

// Aborts where a real launch crashes the host or faults on the GPU.
void Launch(Work launch, void (*queue)(Work));

void ToolLeft();

// The handle of the thread's instantiated graph.
const void* Handle();

// Tells a tool of the end of that graph, or of the captured one.
void Destroy(Function function);

// For the graphs of cuda_nodes.cpp, which are numbered in the same row and meet the same traps.
uint64_t NewId();
void Clone(uint64_t node, uint64_t original);

class Launching {
 public:
  Launching();
  ~Launching();
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;
};

}  // namespace standin::graphs
