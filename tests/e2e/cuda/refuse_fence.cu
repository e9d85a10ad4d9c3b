// The last block to finish reads what the others wrote, after a fence.
// error: a kernel that orders its threads with `llvm.nvvm.membar.gl`
#include "cuda.hpp"

__device__ unsigned finished;

__global__ void last_block(const double *x, double *y, int) {
  y[blockIdx.x] = x[blockIdx.x] * x[blockIdx.x];
  __threadfence();
  if (atomicInc(&finished, 1) == 1) y[2] = y[0] * y[1];
}

int main() { CHECK_KERNEL(last_block, 2, 1, 0, 1); }
