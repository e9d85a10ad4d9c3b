// A maximum of active values by a loop of `atomicCAS`.
// error: an atomic update other than `atomicAdd`
#include "cuda.hpp"

__global__ void largest(const double *x, double *y, int) {
  unsigned long long *bits = (unsigned long long *)y, found = 0, assumed;
  do {
    assumed = found;
    found = atomicCAS(bits, assumed, __double_as_longlong(fmax(x[THREAD], __longlong_as_double(assumed))));
  } while (found != assumed);
}

int main() { CHECK_KERNEL(largest, 1, 32, 0, 1); }
