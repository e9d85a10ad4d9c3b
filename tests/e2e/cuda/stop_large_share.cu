// One thread has no room for snapshots of a whole tile.
// stops: tape does not fit a thread's local memory
#include "cuda.hpp"

__global__ void alone(const double *x, double *y, int n) {
  __shared__ double u[1024];
  u[0] = x[0];
  for (int i = 0; i < n; i++) {
    u[(i + 1) % 1024] = sin(u[i % 1024]);
    __syncthreads();
  }
  y[0] = u[n % 1024];
}

int main() { CHECK_KERNEL(alone, 1, 1, 0, 5000); }
