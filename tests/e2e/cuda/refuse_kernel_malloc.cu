// Active values in memory from a kernel's `malloc`.
// error: keeps active values in memory from `malloc`
#include "cuda.hpp"

__global__ void scratch(const double *x, double *y, int n) {
  double *work = (double *)malloc(n * sizeof(double));
  for (int i = 0; i < n; i++) work[i] = x[i] * x[THREAD];
  y[THREAD] = work[THREAD % n];
  free(work);
}

int main() { CHECK_KERNEL(scratch, 1, 32, 0, 4); }
