// Active values cross a named barrier.
// error: a kernel that orders its threads with `llvm.nvvm.barrier
#include "cuda.hpp"

__global__ void mirror(const double *x, double *y, int) {
  __shared__ double tile[32];
  tile[THREAD] = x[THREAD];
  asm volatile("bar.sync 1, 32;" ::: "memory");
  y[THREAD] = tile[31 - THREAD] * x[THREAD];
}

int main() { CHECK_KERNEL(mirror, 1, 32, 0, 1); }
