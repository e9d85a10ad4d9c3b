// A launch overwrites what its reverse needs, through a pointer that it finds in device memory.
// error: a launch that writes through a pointer which it finds in memory
#include "cuda.hpp"

__global__ void square(double **rows) { rows[0][THREAD] *= rows[0][THREAD]; }

double squared(double *x, int n) {
  OnDevice<double> row(x, SIZE);
  OnDevice<double *> rows(&row.data, 1);
  for (int i = 0; i < n; i++) square<<<1, SIZE>>>(rows.data);
  return weigh(row.data);
}

int main() { CHECK_LOOPS(squared, 2); }
