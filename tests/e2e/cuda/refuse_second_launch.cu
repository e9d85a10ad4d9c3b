// A second derivative through a launch.
// error: the derivative of code that launches kernels, or whose threads work together
#include "cuda.hpp"

__global__ void cube(double *x) { *x *= *x * *x; }

double cubed(double x) {
  OnDevice<double> value(&x, 1);
  cube<<<1, 1>>>(value.data);
  return weigh(value.data, 1);
}

double slope(double x) {
  double result;
  llgrad_reverse(cubed, LLGRAD_ACTIVE(x, &result));
  return result;
}

int main() {
  double curvature;
  llgrad_forward(slope, LLGRAD_DUP(2.0, 1.0), LLGRAD_TANGENT(&curvature));
}
