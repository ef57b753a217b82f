/* The preload shim. It is in every child of a traced program, so by itself it starts nothing and loads nothing. */
#include "shim.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"
#include "internal.h"

static void* redirected_dlsym(void* library, const char* name);

EXPORT struct gpuspan_shim gpuspan_shim_v2 = {
    .dlsym = plain_dlsym,
    .redirected_dlsym = redirected_dlsym,
    .subscribes = host_subscribes,
    .traces = host_traces,
};

bool is_ours(void* function) {
  Dl_info theirs;
  Dl_info ours;
  return dladdr(function, &theirs) && dladdr((void*)is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* Other libraries wrap dlsym too: HAMi enforces a container's share of GPU memory that way. */
__attribute__((noinline)) static dlsym_function find_dlsym(dlsym_function* found, void* scope) {
  if (LOAD(*found) == NULL) STORE(*found, (dlsym_function)plain_dlsym(scope, "dlsym"));
  return LOAD(*found);
}

__attribute__((noinline)) static void* find_wrapper(dlsym_function next, void* library, const char* name) {
  void* wrapper = cupti_wrapper(next, library, name);
  if (wrapper == NULL) wrapper = driver_wrapper(next, library, name);
  return wrapper != NULL ? wrapper : nsight_wrapper(next, library, name);
}

/* Fails as the look-up would with no shim, which also sets dlerror. */
__attribute__((noinline)) static void* fail_to_find(const char* name) {
  void* volatile nothing = plain_dlsym(RTLD_NEXT, name); /* volatile, or the call would be a jump */
  return nothing;
}

/* The last call must compile to a jump: RTLD_NEXT and RTLD_DEFAULT mean what they do for the return address. */
__attribute__((always_inline)) static inline void* look_up(dlsym_function next, void* library, const char* name) {
  void* wrapper = find_wrapper(next, library, name);
  if (wrapper != NULL) return wrapper;
  if (is_missing_from_cupti(library, name)) return fail_to_find(name);
  return next(library, name);
}

/* JAX and Proton find CUPTI by dlsym on its handle, which no preloaded symbol reaches. So does CUDA's runtime the
 * driver. */
EXPORT void* dlsym(void* restrict handle, const char* restrict name) {
  static dlsym_function next;
  STORE(gpuspan_shim_v2.saw_dlsym, 1);
  return look_up(find_dlsym(&next, RTLD_NEXT), handle, name);
}

static void* redirected_dlsym(void* library, const char* name) {
  static dlsym_function first;
  return look_up(find_dlsym(&first, RTLD_DEFAULT), library, name);
}

/* AddressSanitizer starts no program in which another library comes before its own. The shim hides nothing that it
 * needs. ASAN_OPTIONS adds to these options, and a program's own function of this name replaces them. */
EXPORT const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }

static void (*next_exit)(int);

/* Early, since _exit may be called from a signal handler, where dlsym may not. */
__attribute__((constructor)) static void find_next_exit(void) {
  STORE(next_exit, (void (*)(int))plain_dlsym(RTLD_NEXT, "_exit"));
}

/* Python's multiprocessing ends its forked workers with _exit, which runs no atexit handler. */
EXPORT void _exit(int status) {
  void (*on_exit)(void) = LOAD(gpuspan_shim_v2.on_exit);
  if (on_exit != NULL) on_exit();
  void (*next)(int) = LOAD(next_exit);
  if (next != NULL) next(status);
  for (;;) syscall(SYS_exit_group, status);
}
