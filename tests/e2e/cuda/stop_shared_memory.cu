// The shadow doubles dynamic shared memory beyond what a block can have.
// stops: too much shared memory
#include "cuda.hpp"

__global__ void mirror(const double *x, double *y, int) {
  extern __shared__ double tile[];
  tile[THREAD] = x[THREAD];
  __syncthreads();
  y[THREAD] = tile[31 - THREAD] * x[THREAD];
}

int main() {
  constexpr int bytes = 160 << 10;
  cudaFuncSetAttribute(mirror, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  CHECK_KERNEL(mirror, 1, 32, bytes, 1);
}
