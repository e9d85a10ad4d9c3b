// A log-determinant by LU factorisation with partial pivoting: a matrix that is overwritten in
// place, with rows swapped as its values dictate.
#include "harness.h"

static void factorise(int n, Real *a) {
  for (int k = 0; k < n; k++) {
    int pivot = k;
    for (int i = k + 1; i < n; i++)
      if (std::abs(a[i * n + k]) > std::abs(a[pivot * n + k]))
        pivot = i;
    if (pivot != k)
      std::swap_ranges(&a[k * n], &a[k * n + n], &a[pivot * n]);
    for (int i = k + 1; i < n; i++) {
      Real factor = a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++)
        a[i * n + j] -= factor * a[k * n + j];
    }
  }
}

static Real log_determinant(int n, const Real *matrix) {
  Vector a(matrix, matrix + n * n);
  factorise(n, a.data());
  Real sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::log(std::abs(a[i * n + i]));
  return sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(12, 300);
  auto &matrix = harness.parameter(n * n, -1, 1);
  return harness.run<log_determinant>(n, matrix);
}
