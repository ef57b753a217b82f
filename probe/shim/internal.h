/* What the shim's files share. */
#ifndef GPUSPAN_SHIM_INTERNAL_H
#define GPUSPAN_SHIM_INTERNAL_H

#define EXPORT __attribute__((visibility("default")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/* The C library's dlsym. */
void* plain_dlsym(void* library, const char* name);

/* What dlsym gives in place of one of the driver's functions, or null. */
void* driver_wrapper(void* library, const char* name);

#endif
