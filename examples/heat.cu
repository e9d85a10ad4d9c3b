// llgrad run examples/heat.cu
// One request on a host function that launches kernels gives its value and its gradient.

#include <cstdio>
#include <llgrad.h>
#include <utility>
#include <vector>

__global__ void diffuse(const double *u, double *next, double rate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) next[i] = u[i] + rate * (u[(i + 1) % n] - 2 * u[i] + u[(i + n - 1) % n]);
}

// The temperature in the middle of a ring, some time later.
double probe(const double *start, double rate, int n) {
  double *u, *next, middle;
  cudaMalloc(&u, n * sizeof *u), cudaMalloc(&next, n * sizeof *u);
  cudaMemcpy(u, start, n * sizeof *u, cudaMemcpyHostToDevice);
  for (int step = 0; step < 100; step++) {
    diffuse<<<(n + 31) / 32, 32>>>(u, next, rate, n);
    std::swap(u, next);
  }
  cudaMemcpy(&middle, u + n / 2, sizeof middle, cudaMemcpyDeviceToHost);
  cudaFree(u), cudaFree(next);
  return middle;
}

int main() {
  const int n = 64;
  std::vector<double> start(n), by_start(n);
  start[n / 2] = 1;
  double value, by_rate;
  llgrad_reverse(probe, LLGRAD_DUP(start.data(), by_start.data()), LLGRAD_ACTIVE(0.25, &by_rate),
                 LLGRAD_CONST(n), LLGRAD_VALUE(&value));
  printf("temperature %.6f\nd/d rate %.6f\nd/d start[%d] %.6f\n", value, by_rate, n / 2, by_start[n / 2]);
}
