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

}  // namespace standin::graphs
