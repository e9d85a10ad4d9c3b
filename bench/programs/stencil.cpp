// The misfit of a two-dimensional heat equation, by its initial field and its conductivity map:
// a five-point stencil, stepped in time between two swapped buffers.
#include "harness.h"

static void diffuse(int n, const Real *conductivity, const Real *u, Real *next) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      Real laplacian = u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4 * u[at];
      next[at] = u[at] + conductivity[at] * laplacian;
    }
}

static Real misfit(int n, int steps, const Real *initial, const Real *conductivity,
                     const Real *observed) {
  Vector buffers(2 * n * n);
  Real *u = buffers.data(), *next = u + n * n;
  std::copy(initial, initial + n * n, u);
  std::copy(initial, initial + n * n, next);
  for (int step = 0; step < steps; step++) {
    diffuse(n, conductivity, u, next);
    std::swap(u, next);
  }
  Real sum = 0;
  for (int i = 0; i < n * n; i++)
    sum += (u[i] - observed[i]) * (u[i] - observed[i]);
  return sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(32, 256), steps = harness.size(20, 200);
  auto &initial = harness.parameter(n * n, 0, 1);
  auto &conductivity = harness.parameter(n * n, 0.05, 0.2);
  Vector observed = harness.data(n * n, 0, 1);
  return harness.run<misfit>(n, steps, initial, conductivity, observed);
}
