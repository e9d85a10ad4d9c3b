// A kernel writes through one argument what it then reads through another.
// stops: a kernel writes through one argument what it then reads through another
#include "cuda.hpp"

__global__ void smooth(const double *from, double *to, int n) {
  for (int i = 1; i < n - 1; i++) to[i] = from[i - 1] * from[i + 1];
}

double in_place(double *x, int n) {
  OnDevice<double> u(x, SIZE);
  smooth<<<1, 1>>>(u.data, u.data, n);
  return weigh(u.data);
}

int main() { CHECK_LOOPS(in_place, 8); }
