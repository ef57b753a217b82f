#pragma once

#include "cuda/libraries.h"

// Holds launches of graphs back in the shim's wrappers, before they reach the driver.
// CUPTI's own callbacks cannot do that for cuptiFinalize: a thread that waits in one returns into what was freed.
namespace gpuspan::launch_gate {

// Returns whether every way to launch a graph now passes the gate.
bool Install(const Libraries& libraries);

// Whether some thread is launching a graph through it.
bool InUse();

// Fails if a launch stays under way.
bool Close();
void Open();

}  // namespace gpuspan::launch_gate
