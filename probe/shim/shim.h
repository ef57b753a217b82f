/* What the preload shim shares with the probe.
 *
 * CUPTI serves one client. The shim sees the host's own profiler call CUPTI, notes what it claims,
 * and lets the probe step aside before the call goes on. Both sides use sequentially consistent atomics:
 * the shim claims and then asks what the probe holds, the probe takes hold and then looks for a claim.
 */
#ifndef GPUSPAN_SHIM_H
#define GPUSPAN_SHIM_H

#include <stddef.h>
#include <stdint.h>

#define GPUSPAN_SHIM_SYMBOL "gpuspan_shim_v2"

struct gpuspan_shim {
  /* The C library's dlsym, which finds CUPTI's own functions. */
  void* (*dlsym)(void* library, const char* name);

  /* For an import of dlsym that does not reach the shim by itself. It goes on to the dlsym that the import had. */
  void* (*redirected_dlsym)(void* library, const char* name);

  /* Whether the host has the subscription, or is asking for it. */
  int (*subscribes)(void);

  /* Whether the host is setting tracing up, has it on, or has records that it has yet to flush. */
  int (*traces)(void);

  uint32_t saw_dlsym;          /* a call of dlsym has reached the shim: no library before it keeps them all */
  uint32_t calls;              /* how many of the host's calls of CUPTI are under way */
  uint32_t callback_changes;   /* goes up when the host subscribes, unsubscribes or turns callbacks off */
  uint32_t refused_subscriber; /* the host asked for a second subscriber, which CUPTI refuses beside the probe */
  void* subscriber;            /* the host's, if its callbacks pass through the shim */

  /* What to register with CUPTI so that it uses the host's buffers and clock again, or null. */
  void* request;
  void* complete;
  void* timestamp;

  /* The rest is the probe's. Each function may be null. */
  uint32_t started;       /* it knows its mode */
  void (*on_claim)(void); /* returns once the probe has let go of what is claimed, and shares a new subscription */
  void (*on_exit)(void);  /* async-signal-safe */

  /* Gets every callback of the host's subscription. The host gets only those that it turned on. */
  void (*on_callback)(uint32_t domain, uint32_t id, const void* data);

  /* Set while the probe has the buffers. Once the host has called cuptiActivityRegisterCallbacks_v2, CUPTI ignores
   * the older function that the probe registers with, and so the probe's buffers pass through the shim. */
  void (*on_request)(uint8_t** buffer, size_t* size, size_t* max_records);
  void (*on_complete)(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid);

  /* Whether a buffer is one that the host must never be given, since it might free it. */
  int (*owns_buffer)(const uint8_t* buffer);
};

#endif
