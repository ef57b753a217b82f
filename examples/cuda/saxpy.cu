// Serves each request whose W3C traceparent is an argument. It needs nothing from gpuspan: an NVTX range whose
// text is a traceparent puts the work under that span, and any other range is a region.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int kCount = 1 << 20, kBlock = 256, kRounds = 10;

// NVTX's C++ wrapper is not in every toolkit.
struct Range {
  explicit Range(const char* text) { nvtxRangePushA(text); }
  ~Range() { nvtxRangePop(); }
};

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

}  // namespace

__global__ void saxpy(float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a * x[i];
}

float Serve(float* x, float* y) {
  std::vector<float> values(kCount, 1);
  const size_t bytes = values.size() * sizeof(float);
  {
    const Range range("upload");
    Check(cudaMemcpy(x, values.data(), bytes, cudaMemcpyHostToDevice));
    Check(cudaMemset(y, 0, bytes));
  }
  {
    const Range range("compute");
    for (int round = 0; round < kRounds; round++) saxpy<<<kCount / kBlock, kBlock>>>(2, x, y);
    Check(cudaGetLastError());
  }
  const Range range("download");
  Check(cudaMemcpy(values.data(), y, bytes, cudaMemcpyDeviceToHost));
  return values.back();
}

int main(int count, char** arguments) {
  if (count < 2) {
    std::fprintf(stderr, "usage: saxpy TRACEPARENT...\n");
    return 2;
  }
  float* memory = nullptr;
  Check(cudaMalloc(&memory, 2 * kCount * sizeof(float)));
  for (int i = 1; i < count; i++) {
    const Range request(arguments[i]);
    std::printf("%g\n", Serve(memory, memory + kCount));
  }
  Check(cudaFree(memory));
}
