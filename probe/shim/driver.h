/* What the preload shim shares with the probe for the modes `light`, `sampled` and `on_demand`, and for
 * `graphs: sampled`: the driver's functions that it wraps.
 *
 * CUDA's runtime looks up every function before it calls cuInit, and so before the probe can know its mode.
 * The shim therefore hands out wrappers unless the variables or the probe have ruled these settings out.
 * It exports none of the driver's names: some libraries have variables of those names, which it would displace.
 */
#ifndef GPUSPAN_SHIM_DRIVER_H
#define GPUSPAN_SHIM_DRIVER_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GPUSPAN_DRIVER_SYMBOL "gpuspan_shim_driver_v2"

enum gpuspan_role {
  gpuspan_looks_up,
  gpuspan_launches, /* a copy or a memset. The roles from here to gpuspan_launches_graph queue work */
  gpuspan_launches_kernel,
  gpuspan_launches_cooperatively,
  gpuspan_launches_graph,
  gpuspan_holds_stream, /* makes the stream wait for something that is not its work */
  gpuspan_begins_capture,
  gpuspan_awaits_event,
  gpuspan_awaits_stream,
  gpuspan_awaits_context,
  gpuspan_destroys_graph,
  gpuspan_destroys_stream,
  gpuspan_destroys_context,
  gpuspan_destroys_green_context,
  gpuspan_releases_device,
  gpuspan_resets_device,
  gpuspan_loads_code,
  gpuspan_unloads_code,
  gpuspan_instantiates_graph,
  gpuspan_updates_graph,
  gpuspan_sets_kernel_node, /* these change one node of an executable graph */
  gpuspan_sets_child_graph,
  gpuspan_sets_other_node,
  gpuspan_sets_any_node,
  gpuspan_enables_node,
};

/* Where a function's stream is, if no argument is one. */
enum { gpuspan_default_stream = -1, gpuspan_configured_stream = -2 };

/* Name, the suffix of its symbol, the CUDA version that gave it this form, role, and which argument is the stream.
 * test/abi_light.cpp holds the rows against cudaTypedefs.h. */
#define GPUSPAN_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuGetProcAddress, , 11030, looks_up, gpuspan_default_stream)                                        \
  X(cuGetProcAddress, _v2, 12000, looks_up, gpuspan_default_stream)                                     \
  X(cuLaunchKernel, , 4000, launches_kernel, 8)                                                         \
  X(cuLaunchKernelEx, , 11060, launches_kernel, gpuspan_configured_stream)                              \
  X(cuLaunchCooperativeKernel, , 9000, launches_cooperatively, 8)                                       \
  X(cuMemcpy, , 4000, launches, gpuspan_default_stream)                                                 \
  X(cuMemcpyPeer, , 4000, launches, gpuspan_default_stream)                                             \
  X(cuMemcpyHtoD, _v2, 3020, launches, gpuspan_default_stream)                                          \
  X(cuMemcpyDtoH, _v2, 3020, launches, gpuspan_default_stream)                                          \
  X(cuMemcpyDtoD, _v2, 3020, launches, gpuspan_default_stream)                                          \
  X(cuMemcpy2D, _v2, 3020, launches, gpuspan_default_stream)                                            \
  X(cuMemcpy2DUnaligned, _v2, 3020, launches, gpuspan_default_stream)                                   \
  X(cuMemcpy3D, _v2, 3020, launches, gpuspan_default_stream)                                            \
  X(cuMemcpy3DPeer, , 4000, launches, gpuspan_default_stream)                                           \
  X(cuMemcpyAsync, , 4000, launches, 3)                                                                 \
  X(cuMemcpyPeerAsync, , 4000, launches, 5)                                                             \
  X(cuMemcpyHtoDAsync, _v2, 3020, launches, 3)                                                          \
  X(cuMemcpyDtoHAsync, _v2, 3020, launches, 3)                                                          \
  X(cuMemcpyDtoDAsync, _v2, 3020, launches, 3)                                                          \
  X(cuMemcpy2DAsync, _v2, 3020, launches, 1)                                                            \
  X(cuMemcpy3DAsync, _v2, 3020, launches, 1)                                                            \
  X(cuMemcpy3DPeerAsync, , 4000, launches, 1)                                                           \
  X(cuMemcpyBatchAsync, , 12080, launches, 8)                                                           \
  X(cuMemcpyBatchAsync, _v2, 13000, launches, 7)                                                        \
  X(cuMemcpy3DBatchAsync, , 12080, launches, 4)                                                         \
  X(cuMemcpy3DBatchAsync, _v2, 13000, launches, 3)                                                      \
  X(cuMemsetD8, _v2, 3020, launches, gpuspan_default_stream)                                            \
  X(cuMemsetD16, _v2, 3020, launches, gpuspan_default_stream)                                           \
  X(cuMemsetD32, _v2, 3020, launches, gpuspan_default_stream)                                           \
  X(cuMemsetD2D8, _v2, 3020, launches, gpuspan_default_stream)                                          \
  X(cuMemsetD2D16, _v2, 3020, launches, gpuspan_default_stream)                                         \
  X(cuMemsetD2D32, _v2, 3020, launches, gpuspan_default_stream)                                         \
  X(cuMemsetD8Async, , 3020, launches, 3)                                                               \
  X(cuMemsetD16Async, , 3020, launches, 3)                                                              \
  X(cuMemsetD32Async, , 3020, launches, 3)                                                              \
  X(cuMemsetD2D8Async, , 3020, launches, 5)                                                             \
  X(cuMemsetD2D16Async, , 3020, launches, 5)                                                            \
  X(cuMemsetD2D32Async, , 3020, launches, 5)                                                            \
  X(cuGraphLaunch, , 10000, launches_graph, 1)                                                          \
  X(cuStreamWaitEvent, , 3020, holds_stream, 0)                                                         \
  X(cuStreamWaitValue32, _v2, 11070, holds_stream, 0)                                                   \
  X(cuStreamWaitValue64, _v2, 11070, holds_stream, 0)                                                   \
  X(cuStreamBatchMemOp, _v2, 11070, holds_stream, 0)                                                    \
  X(cuStreamAddCallback, , 5000, holds_stream, 0)                                                       \
  X(cuLaunchHostFunc, , 10000, holds_stream, 0)                                                         \
  X(cuStreamBeginCapture, _v2, 10010, begins_capture, 0)                                                \
  X(cuStreamBeginCaptureToGraph, , 12030, begins_capture, 0)                                            \
  X(cuEventSynchronize, , 2000, awaits_event, gpuspan_default_stream)                                   \
  X(cuStreamSynchronize, , 2000, awaits_stream, 0)                                                      \
  X(cuCtxSynchronize, , 2000, awaits_context, gpuspan_default_stream)                                   \
  X(cuCtxSynchronize, _v2, 13000, awaits_context, gpuspan_default_stream)                               \
  X(cuMemFree, _v2, 3020, awaits_context, gpuspan_default_stream)                                       \
  X(cuGraphExecDestroy, , 10000, destroys_graph, gpuspan_default_stream)                                \
  X(cuModuleLoadData, , 2000, loads_code, gpuspan_default_stream)                                       \
  X(cuModuleLoadDataEx, , 2010, loads_code, gpuspan_default_stream)                                     \
  X(cuLibraryLoadData, , 12000, loads_code, gpuspan_default_stream)                                     \
  X(cuModuleUnload, , 2000, unloads_code, gpuspan_default_stream)                                       \
  X(cuLibraryUnload, , 12000, unloads_code, gpuspan_default_stream)                                     \
  X(cuGraphInstantiate, , 10000, instantiates_graph, gpuspan_default_stream)                            \
  X(cuGraphInstantiate, _v2, 11000, instantiates_graph, gpuspan_default_stream)                         \
  X(cuGraphInstantiateWithFlags, , 11040, instantiates_graph, gpuspan_default_stream)                   \
  X(cuGraphInstantiateWithParams, , 12000, instantiates_graph, gpuspan_default_stream)                  \
  X(cuGraphExecUpdate, , 10020, updates_graph, gpuspan_default_stream)                                  \
  X(cuGraphExecUpdate, _v2, 12000, updates_graph, gpuspan_default_stream)                               \
  X(cuGraphExecKernelNodeSetParams, , 10010, sets_kernel_node, gpuspan_default_stream)                  \
  X(cuGraphExecKernelNodeSetParams, _v2, 12000, sets_kernel_node, gpuspan_default_stream)               \
  X(cuGraphExecChildGraphNodeSetParams, , 11010, sets_child_graph, gpuspan_default_stream)              \
  X(cuGraphExecMemcpyNodeSetParams, , 10020, sets_other_node, gpuspan_default_stream)                   \
  X(cuGraphExecMemsetNodeSetParams, , 10020, sets_other_node, gpuspan_default_stream)                   \
  X(cuGraphExecHostNodeSetParams, , 10020, sets_other_node, gpuspan_default_stream)                     \
  X(cuGraphExecEventRecordNodeSetEvent, , 11010, sets_other_node, gpuspan_default_stream)               \
  X(cuGraphExecEventWaitNodeSetEvent, , 11010, sets_other_node, gpuspan_default_stream)                 \
  X(cuGraphExecExternalSemaphoresSignalNodeSetParams, , 11020, sets_other_node, gpuspan_default_stream) \
  X(cuGraphExecExternalSemaphoresWaitNodeSetParams, , 11020, sets_other_node, gpuspan_default_stream)   \
  X(cuGraphExecBatchMemOpNodeSetParams, , 11070, sets_other_node, gpuspan_default_stream)               \
  X(cuGraphExecNodeSetParams, , 12020, sets_any_node, gpuspan_default_stream)                           \
  X(cuGraphNodeSetEnabled, , 11060, enables_node, gpuspan_default_stream)                               \
  X(cuStreamDestroy, , 2000, destroys_stream, 0)                                                        \
  X(cuStreamDestroy, _v2, 4000, destroys_stream, 0)                                                     \
  X(cuCtxDetach, , 2000, destroys_context, gpuspan_default_stream)                                      \
  X(cuCtxDestroy, , 2000, destroys_context, gpuspan_default_stream)                                     \
  X(cuCtxDestroy, _v2, 4000, destroys_context, gpuspan_default_stream)                                  \
  X(cuGreenCtxDestroy, , 12040, destroys_green_context, gpuspan_default_stream)                         \
  X(cuDevicePrimaryCtxRelease, , 7000, releases_device, gpuspan_default_stream)                         \
  X(cuDevicePrimaryCtxRelease, _v2, 11000, releases_device, gpuspan_default_stream)                     \
  X(cuDevicePrimaryCtxReset, , 7000, resets_device, gpuspan_default_stream)                             \
  X(cuDevicePrimaryCtxReset, _v2, 11000, resets_device, gpuspan_default_stream)

struct gpuspan_driver_function {
  const char* name;
  const char* suffix;
  int version;
  enum gpuspan_role role;
  int stream;
};

/* Each takes at most eleven integers or pointers, which all travel as words, so one type serves for all. */
#define GPUSPAN_DRIVER_ARGUMENTS 11
typedef int (*gpuspan_driver_code)(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*);

/* One of the driver's functions, for which a wrapper was handed out. */
struct gpuspan_wrapped {
  gpuspan_driver_code code;
  const struct gpuspan_driver_function* function;
  int per_thread; /* stream 0 is the thread's own, not the legacy stream */

  /* The function's, copied: between two launches an interpreter empties the caches, and each miss shows. */
  enum gpuspan_role role;
  int stream;
};

static inline int gpuspan_pass_on(const struct gpuspan_wrapped* wrapped, void* const* a) {
  return wrapped->code(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

/* Whether a function, which may be newer than the table above, could change an executable graph. */
static inline int gpuspan_may_change_graph(const char* name) {
  if (strncmp(name, "cuGraph", strlen("cuGraph")) != 0) return 0;
  if (strstr(name, "SetEnabled")) return 1;
  return strstr(name, "cuGraphExec") && !strstr(name, "Get") ? 1 : 0;
}

/* Whether the variables leave room for a setting that needs the wrappers. */
static inline int gpuspan_environment_wants_wrappers(void) {
  const char* mode = getenv("GPUSPAN_MODE");
  const char* graphs = getenv("GPUSPAN_GRAPHS");
  if (!mode || strcmp(mode, "continuous") != 0) return 1;
  return graphs && strcmp(graphs, "sampled") == 0 ? 1 : 0;
}

struct gpuspan_shim_driver {
  /* Whether a symbol is one of the functions above. */
  int (*wraps)(const char* symbol);
  /* The wrapper for what a symbol resolved to, or null if it is none of those functions. */
  void* (*wrapper)(const char* symbol, void* code);
  uint32_t exhausted; /* a function went without a wrapper */

  /* The probe's. */
  uint32_t declined;                                                     /* it is in another mode */
  int (*on_call)(const struct gpuspan_wrapped*, void* const* arguments); /* makes the call; may be null */

  uint32_t missed_graph_change; /* a function that could change an executable graph went without a wrapper */
};

#endif
