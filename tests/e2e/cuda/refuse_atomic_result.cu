// The result of an `atomicAdd` of active values is used.
// error: an `atomicAdd` whose result is used
#include "cuda.hpp"

__global__ void running_sum(const double *x, double *y, int) { y[1 + THREAD] = atomicAdd(y, x[THREAD]); }

int main() { CHECK_KERNEL(running_sum, 1, 32, 0, 1); }
