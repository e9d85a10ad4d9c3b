// Image registration: the misfit of an affine warp, sampled bilinearly, with a robust penalty.
#include "harness.h"

static Real sample(int n, const Real *image, Real x, Real y) {
  if (x < 0 || y < 0 || x >= n - 1 || y >= n - 1)
    return 0;
  int i = int(x), j = int(y);
  Real u = x - i, v = y - j;
  const Real *p = &image[j * n + i];
  return (1 - v) * ((1 - u) * p[0] + u * p[1]) + v * ((1 - u) * p[n] + u * p[n + 1]);
}

static Real misfit(int n, const Real *fixed, const Real *moving, const Real *warp) {
  Real sum = 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      Real x = i + (warp[0] * i + warp[1] * j) / n + warp[2],
           y = j + (warp[3] * i + warp[4] * j) / n + warp[5];
      Real r = sample(n, moving, x, y) - fixed[j * n + i];
      sum += std::log1p(r * r);
    }
  return sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(24, 600);
  Vector fixed = harness.data(n * n, 0, 1), moving(n * n);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      moving[j * n + i] =
          std::sin(3.14159265358979 * i / (n - 1)) * std::sin(3.14159265358979 * j / (n - 1));
  auto &warp = harness.parameter(6, -0.4, 0.4);
  return harness.run<misfit>(n, fixed, moving, warp);
}
