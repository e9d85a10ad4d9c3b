// A loop that cannot be replayed fills its thread's tape.
// stops: tape does not fit a thread's local memory
#include "cuda.hpp"

__global__ void wander(const double *x, double *y, int n) {
  y[0] = x[0];
  for (int i = 0; i < n; i++) y[(i + 1) % SIZE] = sin(y[i % SIZE] + x[i % SIZE]);
}

int main() { CHECK_KERNEL(wander, 1, 1, 0, 100000); }
