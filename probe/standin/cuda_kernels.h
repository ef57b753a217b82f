// The stand-in libcuda's functions, and its graphs that have nodes: what `mode: sampled` asks about and launches.
#pragma once

#include <cstdint>
#include <string>

#include "sampled/api.h"
#include "standin.h"

namespace standin {

// A kernel's handle is its duration, and the nanoseconds beyond a whole microsecond say what kind it is.
// It is named after its microseconds and the count of unloads: spin_20_0, or ncclDevKernel_20_0.
constexpr uintptr_t kCollectiveKernel = 2;
constexpr uintptr_t kLibraryKernel = 3;  // a CUkernel, not a CUfunction
constexpr uintptr_t kTensorKernel = 4;   // the function `tensor` of the cubins in testdata

// Makes a graph from its nodes, with commas between. Each follows all that nothing follows yet. A number is a kernel
// of so many microseconds, and a letter before it makes it a Collective, cooperatiVe, device-Updatable, Programmatic,
// Launched once the one before has begun,
// a Fork beside the node before it, or the only one of a child Graph.
// With no number, a node is a Memset, a Host function, an Allocation or a conditional (I). All are in lower case.
// They go into a new graph, unless one is given.
STANDIN_EXPORT void* MakeGraph(const std::string& nodes, void* into = nullptr);
STANDIN_EXPORT void* NodeOf(void* graph, size_t index);

// A hash of all the program's own work so far, in which a graph's kernel depends on those that it had to follow.
STANDIN_EXPORT uint64_t Results();

struct ProbeUse {
  uint64_t gates, twin_launches, twins, clones;  // the last two are those that exist now
};
STANDIN_EXPORT ProbeUse UseByProbe();

// Makes each later call of a function fail, though for cuGraphLaunch only with a twin.
// With "queue", a graph's launch blocks until a twin exists, as if the GPU's queue were full.
STANDIN_EXPORT void Break(const std::string& function);

// For the stand-in's other files.

int RunKernel(uintptr_t kernel, uintptr_t stream, void** parameters, bool is_slow, bool is_delicate);
bool IsProbeKernel(uintptr_t kernel);
int RunGraph(const void* handle, uintptr_t stream);
bool HasNodes(const void* executable);
void DestroyExecutable(const void* executable);

// The record of a kernel, as a tool is shown it.
Work KernelWork(uintptr_t kernel, uint32_t correlation);

// Runs one of the probe's kernels at a time, and returns how long it takes.
uint64_t Perform(uintptr_t kernel, const uint64_t* parameters, uint64_t start);
void AddResult(uint64_t hash);
bool IsBroken(const char* function);
uint64_t GatesQueued();

}  // namespace standin
