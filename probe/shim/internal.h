/* What the shim's files share. */
#ifndef GPUSPAN_SHIM_INTERNAL_H
#define GPUSPAN_SHIM_INTERNAL_H

#include <stdbool.h>

#include "shim.h"

#define EXPORT __attribute__((visibility("default")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST)
#define SUBTRACT(place, value) __atomic_fetch_sub(&(place), value, __ATOMIC_SEQ_CST)

extern struct gpuspan_shim gpuspan_shim_v2;

typedef void* (*dlsym_function)(void* library, const char* name);

/* The C library's dlsym, and a call of it. */
dlsym_function libc_dlsym(void);
void* plain_dlsym(void* library, const char* name);

/* Whether a function is the shim's own. */
bool is_ours(void* function);

/* What dlsym gives in place of a function of the driver, of CUPTI or of Nsight Systems, or null. `next` is the dlsym
 * that would answer without the shim. */
void* driver_wrapper(dlsym_function next, void* library, const char* name);
void* cupti_wrapper(dlsym_function next, void* library, const char* name);
void* nsight_wrapper(dlsym_function next, void* library, const char* name);

/* Whether a look-up would find a function of CUPTI only because the shim exports a wrapper of that name. */
bool is_missing_from_cupti(void* library, const char* name);

/* Whether GPUSPAN_MODE names one of the modes that leave CUPTI alone: for good, or at least at first. */
bool never_uses_cupti(void);
bool starts_without_cupti(void);

#endif
