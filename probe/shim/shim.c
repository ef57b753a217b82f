/* The preload shim. It is in every child of a traced program, so it starts nothing and loads nothing. */
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

/* The functions of CUPTI by which a profiler claims it or lets it go. */
#define WATCHED(X)                          \
  X(cuptiSubscribe)                         \
  X(cuptiSubscribe_v2)                      \
  X(cuptiUnsubscribe)                       \
  X(cuptiActivityRegisterCallbacks)         \
  X(cuptiActivityRegisterTimestampCallback) \
  X(cuptiActivityEnable)                    \
  X(cuptiActivityDisable)                   \
  X(cuptiActivityFlushAll)                  \
  X(cuptiFinalize)

#define ID(name) name##_id,
enum watched { WATCHED(ID) watched_count };

/* Each takes at most four integers or pointers, which travel in registers, so one type serves for all. */
typedef int (*cupti_function)(void*, void*, void*, void*);
typedef void* (*dlsym_function)(void*, const char*);

enum { cupti_not_initialized = 15, cupti_flush_forced = 1 };

/* The activity kinds that the probe uses too: copies, memsets, kernels, calls and graphs. */
static const uint64_t shared_kinds = 0x3e | 1ULL << 10 | 1ULL << 22 | 1ULL << 51;
static uint64_t host_kinds;
static void* host_subscriber;
static uint32_t host_has_traced;

static dlsym_function libc_dlsym(void) {
  static dlsym_function found;
  if (LOAD(found) == NULL) STORE(found, (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC));
  return LOAD(found);
}

void* plain_dlsym(void* library, const char* name) { return libc_dlsym()(library, name); }

EXPORT struct gpuspan_shim gpuspan_shim_v1 = {.dlsym = plain_dlsym};

static void claim(enum watched id) {
  switch (id) {
    case cuptiSubscribe_id:
    case cuptiSubscribe_v2_id:
      STORE(gpuspan_shim_v1.subscribed, 1);
      break;
    case cuptiActivityRegisterCallbacks_id:
    case cuptiActivityRegisterTimestampCallback_id:
    case cuptiActivityEnable_id:
      STORE(gpuspan_shim_v1.tracing, 1);
      break;
    default:
      return;
  }
  void (*on_claim)(void) = LOAD(gpuspan_shim_v1.on_claim);
  if (on_claim != NULL) on_claim();
}

static void note(enum watched id, void* first, void* second) {
  struct gpuspan_shim* shim = &gpuspan_shim_v1;
  const uint32_t kind = (uint32_t)(uintptr_t)first;
  const uint64_t bit = kind < 64 ? 1ULL << kind : 0;
  switch (id) {
    case cuptiActivityRegisterCallbacks_id:
      STORE(shim->request, first);
      STORE(shim->complete, second);
      STORE(host_has_traced, (LOAD(host_kinds) & shared_kinds) != 0);
      break;
    case cuptiActivityRegisterTimestampCallback_id:
      STORE(shim->timestamp, first);
      break;
    case cuptiActivityEnable_id:
      __atomic_fetch_or(&host_kinds, bit, __ATOMIC_SEQ_CST);
      if ((bit & shared_kinds) != 0) STORE(host_has_traced, 1);
      break;
    case cuptiActivityDisable_id:
      __atomic_fetch_and(&host_kinds, ~bit, __ATOMIC_SEQ_CST);
      break;
    case cuptiActivityFlushAll_id:
      if (LOAD(host_has_traced) && (LOAD(host_kinds) & shared_kinds) == 0) STORE(shim->tracing, 0);
      break;
    case cuptiSubscribe_id:
    case cuptiSubscribe_v2_id:
      STORE(host_subscriber, *(void**)first);
      break;
    case cuptiUnsubscribe_id:
      STORE(host_subscriber, NULL);
      STORE(shim->subscribed, 0);
      break;
    case cuptiFinalize_id:
      STORE(shim->request, NULL);
      STORE(shim->complete, NULL);
      STORE(shim->timestamp, NULL);
      STORE(host_kinds, 0);
      STORE(host_subscriber, NULL);
      STORE(shim->subscribed, 0);
      STORE(shim->tracing, 0);
      break;
    default:
      break;
  }
}

static int is_cupti(const char* path) { return path != NULL && strstr(path, "libcupti.") != NULL; }

static int is_ours(void* function) {
  Dl_info theirs;
  Dl_info ours;
  return dladdr(function, &theirs) && dladdr((void*)is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static cupti_function find_in(const char* path, const char* name) {
  void* library = path != NULL ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (library == NULL) return NULL;
  void* function = plain_dlsym(library, name);
  dlclose(library);
  return function != NULL && !is_ours(function) ? (cupti_function)function : NULL;
}

/* Under the probe, every graph was instantiated with CUPTI attached, and replaying one after cuptiFinalize is an
 * illegal memory access. So the host's tracing ends as it would, but CUPTI stays. */
static int end_without_finalizing(cupti_function finalize) {
  Dl_info cupti = {0};
  dladdr((void*)finalize, &cupti);
  const cupti_function disable = find_in(cupti.dli_fname, "cuptiActivityDisable");
  const cupti_function flush = find_in(cupti.dli_fname, "cuptiActivityFlushAll");
  const cupti_function unsubscribe = find_in(cupti.dli_fname, "cuptiUnsubscribe");
  if (disable == NULL || flush == NULL || unsubscribe == NULL) return cupti_not_initialized;
  for (uintptr_t kind = 0; kind < 64; kind++) {
    if (LOAD(host_kinds) >> kind & 1) disable((void*)kind, NULL, NULL, NULL);
  }
  if (LOAD(gpuspan_shim_v1.tracing)) flush((void*)cupti_flush_forced, NULL, NULL, NULL);
  if (LOAD(host_subscriber) != NULL) unsubscribe(LOAD(host_subscriber), NULL, NULL, NULL);
  return 0;
}

static int pass_on(enum watched id, cupti_function real, void* a, void* b, void* c, void* d) {
  if (real == NULL) return cupti_not_initialized;
  __atomic_fetch_add(&gpuspan_shim_v1.calls, 1, __ATOMIC_SEQ_CST);
  claim(id);
  const int keep = id == cuptiFinalize_id && LOAD(gpuspan_shim_v1.on_claim) != NULL;
  const int result = keep ? end_without_finalizing(real) : real(a, b, c, d);
  if (result == 0) note(id, a, b);
  __atomic_fetch_sub(&gpuspan_shim_v1.calls, 1, __ATOMIC_SEQ_CST);
  return result;
}

static int first_cupti(struct dl_phdr_info* library, size_t size, void* path) {
  (void)size;
  if (!is_cupti(library->dlpi_name)) return 0;
  *(const char**)path = library->dlpi_name;
  return 1;
}

/* A call by a program that links CUPTI. It goes where it would without the shim: to the copy that its caller needs. */
static int call_linked(enum watched id, const char* name, void* caller, void* a, void* b, void* c, void* d) {
  Dl_info from = {0};
  dladdr(caller, &from);
  cupti_function real = find_in(from.dli_fname, name);
  if (real != NULL && is_cupti(from.dli_fname)) return real(a, b, c, d);
  if (real == NULL) real = (cupti_function)libc_dlsym()(RTLD_NEXT, name);
  if (real == NULL) {
    const char* path = NULL;
    dl_iterate_phdr(first_cupti, (void*)&path);
    real = find_in(path, name);
  }
  return pass_on(id, real, a, b, c, d);
}

/* What dlsym found for each function, before it gave out a wrapper in its place. */
static cupti_function looked_up[watched_count];

#define WRAPPERS(name)                                                             \
  EXPORT int name(void* a, void* b, void* c, void* d) {                            \
    return call_linked(name##_id, #name, __builtin_return_address(0), a, b, c, d); \
  }                                                                                \
  static int name##_looked_up(void* a, void* b, void* c, void* d) {                \
    return pass_on(name##_id, LOAD(looked_up[name##_id]), a, b, c, d);             \
  }
WATCHED(WRAPPERS)

#define ENTRY(name) {#name, name##_looked_up},
static const struct {
  const char* name;
  cupti_function wrapper;
} entries[] = {WATCHED(ENTRY)};

__attribute__((noinline)) static void* cupti_wrapper(void* library, const char* name) {
  if (library == RTLD_DEFAULT || library == RTLD_NEXT || strncmp(name, "cupti", 5) != 0) return NULL;
  for (size_t id = 0; id < watched_count; id++) {
    if (strcmp(name, entries[id].name) != 0) continue;
    void* real = plain_dlsym(library, name);
    if (real == NULL || is_ours(real)) return NULL;
    /* A second copy of CUPTI is left alone: its wrapper would call the first. */
    cupti_function first = NULL;
    if (__atomic_compare_exchange_n(&looked_up[id], &first, (cupti_function)real, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST)) {
      /* The wrapper outlives the handle. */
      Dl_info cupti;
      if (dladdr(real, &cupti)) dlopen(cupti.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    } else if (first != (cupti_function)real) {
      return NULL;
    }
    return (void*)entries[id].wrapper;
  }
  return NULL;
}

/* JAX and Proton find CUPTI by dlsym on its handle, which no preloaded symbol reaches. So does CUDA's runtime the
 * driver. */
EXPORT void* dlsym(void* restrict handle, const char* restrict name) {
  void* wrapper = cupti_wrapper(handle, name);
  if (wrapper == NULL) wrapper = driver_wrapper(handle, name);
  if (wrapper != NULL) return wrapper;
  /* This must compile to a jump: RTLD_NEXT and RTLD_DEFAULT mean what they do for the return address. */
  return libc_dlsym()(handle, name);
}

/* Nsight Compute refuses to start while the driver would load another tool. So the probe leaves it and its programs. */
__attribute__((constructor)) static void make_way_for_nsight_compute(void) {
  static const char* const launchers[] = {"ncu", "ncu-ui", "ncu-ui.bin", "nv-nsight-cu-cli"};
  static const char* const variables[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};
  for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
    if (strcmp(program_invocation_short_name, launchers[i]) != 0) continue;
    for (size_t j = 0; j < sizeof variables / sizeof *variables; j++) {
      const char* path = getenv(variables[j]);
      if (path != NULL && strcmp(basename(path), "libgpuspan.so") == 0) unsetenv(variables[j]);
    }
  }
}

/* Python's multiprocessing ends its forked workers with _exit, which runs no atexit handler. */
EXPORT void _exit(int status) {
  void (*on_exit)(void) = LOAD(gpuspan_shim_v1.on_exit);
  if (on_exit != NULL) on_exit();
  for (;;) syscall(SYS_exit_group, status);
}
