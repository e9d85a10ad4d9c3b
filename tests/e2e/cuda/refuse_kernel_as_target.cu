// A request on the host names a kernel.
// error: a request cannot launch a kernel
#include <cstdio>
#include <llgrad.h>

__global__ void square(const double *x, double *y) { *y = *x * *x; }

int main() {
  double *p[4];
  for (auto &q : p) cudaMallocManaged(&q, 8), *q = 0;
  *p[0] = 3, *p[3] = 1;
  llgrad_reverse(square, LLGRAD_DUP(p[0], p[1]), LLGRAD_DUP(p[2], p[3]));
  cudaDeviceSynchronize();
  printf("y %g dx %g: %s\n", *p[2], *p[1], cudaGetErrorString(cudaGetLastError()));
}
