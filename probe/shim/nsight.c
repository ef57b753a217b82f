/* NVIDIA's two profilers take the variable by which the driver loads the probe. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef int (*initializer)(void);

static const char probe_name[] = "libgpuspan.so";
static const char entry_name[] = "InitializeInjection";
static initializer start_nsight;

/* Nsight Compute refuses to start while the driver would load another tool. So the probe leaves it and its programs. */
__attribute__((constructor)) static void make_way_for_nsight_compute(void) {
  static const char* const launchers[] = {"ncu", "ncu-ui", "ncu-ui.bin", "nv-nsight-cu-cli"};
  static const char* const variables[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
  for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
    if (strcmp(program_invocation_short_name, launchers[i]) != 0) continue;
    for (size_t j = 0; j < sizeof variables / sizeof *variables; j++) {
      const char* path = getenv(variables[j]);
      if (path != NULL && strcmp(basename(path), probe_name) == 0) unsetenv(variables[j]);
    }
  }
}

/* Returns null unless the probe is beside the shim. */
static initializer load_probe(void) {
  Dl_info shim;
  if (!dladdr((void*)load_probe, &shim)) return NULL;
  const int folder_size = (int)(basename(shim.dli_fname) - shim.dli_fname);
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%.*s%s", folder_size, shim.dli_fname, probe_name) >= (int)sizeof path) return NULL;
  void* probe = dlopen(path, RTLD_NOW);
  return probe != NULL ? (initializer)plain_dlsym(probe, entry_name) : NULL;
}

static int start_both(void) {
  const int result = LOAD(start_nsight)();
  const initializer start_probe = load_probe();
  if (start_probe != NULL) start_probe();
  return result;
}

/* The driver starts only one tool. The modes that need no CUPTI can run beside Nsight Systems, so they start after it.
 */
void* nsight_wrapper(dlsym_function next, void* library, const char* name) {
  /* AddressSanitizer looks functions up before its strcmp can be called, and none of their names starts so. */
  if (name[0] != entry_name[0]) return NULL;
  if (strcmp(name, entry_name) != 0 || library == RTLD_NEXT || library == RTLD_DEFAULT) return NULL;
  if (getenv("NSYS_PROFILING_SESSION_ID") == NULL || !never_uses_cupti()) return NULL;
  const char* tool = getenv("CUDA_INJECTION64_PATH");
  if (tool == NULL || strcmp(basename(tool), probe_name) == 0) return NULL;
  /* That tool may start others in the same way. Only the driver's own look-up, which is the first, is wrapped. */
  if (LOAD(start_nsight) != NULL) return NULL;
  STORE(start_nsight, (initializer)next(library, name));
  return LOAD(start_nsight) != NULL ? (void*)start_both : NULL;
}
