// A kernel keeps active values in device memory that the request marks constant.
// stops: a kernel keeps active values in constant memory
#include "cuda.hpp"

__global__ void square(const double *x, double *y) { y[THREAD] = x[THREAD] * x[THREAD]; }

void fourth_power(const double *x, double *work, double *y) {
  square<<<1, 32>>>(x, work);
  square<<<1, 32>>>(work, y);
}

int main() {
  Point values = start();
  OnDevice<double> x(values.data(), 32), dx(32), work(32), y(32), dy(values.data(), 32);
  llgrad_reverse(fourth_power, LLGRAD_DUP(x.data, dx.data), LLGRAD_CONST(work.data), LLGRAD_DUP(y.data, dy.data));
  printf("%g\n", weigh(dx.data, 32));
}
