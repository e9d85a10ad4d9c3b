// The host copies active values to device memory that has no shadow, and a kernel reads them.
// stops: a kernel keeps active values in constant memory
#include "cuda.hpp"

__global__ void square(const double *x, double *y) { *y = *x * *x; }

double squared(double x, double *workspace) {
  OnDevice<double> y(1);
  cudaMemcpy(workspace, &x, sizeof x, cudaMemcpyHostToDevice);
  square<<<1, 1>>>(workspace, y.data);
  return weigh(y.data, 1);
}

int main() {
  OnDevice<double> workspace(1);
  double slope;
  llgrad_reverse(squared, LLGRAD_ACTIVE(3.0, &slope), LLGRAD_CONST(workspace.data));
}
