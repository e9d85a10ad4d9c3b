// The numbers of cuRAND's host generator depend on an active mean.
// error: the mean or the deviation of cuRAND's generator
#include <cstdio>
#include <curand.h>
#include <llgrad.h>

double noisy(double mean) {
  double *d, h[48], s = 0;
  cudaMalloc(&d, sizeof h);
  curandGenerator_t g;
  curandCreateGenerator(&g, CURAND_RNG_PSEUDO_DEFAULT);
  curandGenerateNormalDouble(g, d, 48, mean, 1);
  curandDestroyGenerator(g);
  cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(d);
  for (double v : h) s += v;
  return s;
}

int main() {
  double r, t;
  llgrad_reverse(noisy, LLGRAD_ACTIVE(2.0, &r));
  llgrad_forward(noisy, LLGRAD_DUP(2.0, 1.0), LLGRAD_TANGENT(&t));
  printf("%g %g, wanted %g\n", r, t, noisy(3) - noisy(2));
}
