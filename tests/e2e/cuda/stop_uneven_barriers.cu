// Some threads pass more barriers than others that are still at work.
// stops: some threads of a block have passed more barriers than others
#include "cuda.hpp"

__global__ void uneven(const double *x, double *y, int n) {
  __shared__ double tile[32];
  double value = x[THREAD];
  for (int k = 0; k < (THREAD < 16 ? n : 1); k++) {
    tile[THREAD] = value;
    __syncthreads();
    value *= tile[THREAD ^ 1];
    __syncthreads();
  }
  y[THREAD] = value;
}

int main() { CHECK_KERNEL(uneven, 1, 32, 0, 3); }
