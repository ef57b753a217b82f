// Launches empty kernels as fast as a thread can: a tracer's worst case.
#include <cuda_runtime.h>

__global__ void Nothing() {}

extern "C" int storm(int launches) {
  while (launches-- > 0) Nothing<<<1, 32>>>();
  return cudaGetLastError();
}
