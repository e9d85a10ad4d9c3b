// The threads that have returned come back for the reverse sweep, and would spoil the count.
// error: a barrier that votes, where some threads may have returned
#include "cuda.hpp"

__global__ void count(const double *x, double *y, int n) {
  if (THREAD < n) y[THREAD] = x[THREAD] * __syncthreads_count(x[THREAD] > 0.5);
}

int main() { CHECK_KERNEL(count, 1, SIZE, 0, 32); }
