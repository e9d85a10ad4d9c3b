// A request in device code on a function with shared memory of its own and no barrier.
// error: a device function with shared memory of its own
#include "cuda.hpp"

__device__ double staged(double x, int n) {
  __shared__ double rows[32][4];
  for (int k = 0; k < n; k++) rows[threadIdx.x][k] = x * k;
  return x * rows[threadIdx.x][threadIdx.x % n];
}

__global__ void slopes(double *y, int n) { llgrad_reverse(staged, LLGRAD_ACTIVE(2.0, y + THREAD), LLGRAD_CONST(n)); }

int main() { slopes<<<1, 32>>>(OnDevice<double>(32).data, 4); }
