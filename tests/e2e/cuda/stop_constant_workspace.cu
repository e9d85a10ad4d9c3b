// A kernel keeps active values in constant memory, through a pointer that it finds on the device.
// stops: a kernel keeps active values in constant memory
#include "cuda.hpp"

__global__ void square(double x, double **work) { **work = x * x; }
__global__ void fetch(double **work, double *y) { *y = **work; }

double squared(double x, double **work) {
  OnDevice<double> y(1);
  square<<<1, 1>>>(x, work);
  fetch<<<1, 1>>>(work, y.data);
  return weigh(y.data, 1);
}

int main() {
  OnDevice<double> work(1);
  OnDevice<double *> table(&work.data, 1);
  double slope;
  llgrad_reverse(squared, LLGRAD_ACTIVE(3.0, &slope), LLGRAD_CONST(table.data));
}
