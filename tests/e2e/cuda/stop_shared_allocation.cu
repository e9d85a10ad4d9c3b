// A shadow shares an allocation with data that the function changes.
// stops: a shadow shares an allocation on the device with data that the function changes
#include "cuda.hpp"

__global__ void square(double *x) { x[THREAD] *= x[THREAD]; }

void squares(double *x, int n) {
  for (int i = 0; i < n; i++) square<<<1, 24>>>(x);
}

int main() {
  OnDevice<double> both(start().data(), 48);
  llgrad_reverse(squares, LLGRAD_DUP(both.data, both.data + 24), LLGRAD_CONST(3));
}
