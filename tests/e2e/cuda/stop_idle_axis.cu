// Each block stores the same value, and would take its seed. None can be left out, since each also adds.
// stops: repeats its stores along an axis that the kernel never looks at
#include "cuda.hpp"

__global__ void product(const double *x, double *y, int) {
  if (threadIdx.x == 0) *y = x[0] * x[1], atomicAdd(y + 1, x[0]);
}

int main() { CHECK_KERNEL(product, 2, 16, 0, 0); }
