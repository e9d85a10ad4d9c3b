// A determinant by cofactor expansion: recursion, with a heap allocation in every call.
#include "harness.h"

static Real determinant(const Real *a, int n) {
  if (n == 1)
    return a[0];
  if (n == 2)
    return a[0] * a[3] - a[1] * a[2];
  Vector minor((n - 1) * (n - 1));
  Real sum = 0, sign = 1;
  for (int column = 0; column < n; column++) {
    int next = 0;
    for (int i = 1; i < n; i++)
      for (int j = 0; j < n; j++)
        if (j != column)
          minor[next++] = a[i * n + j];
    sum += sign * a[column] * determinant(minor.data(), n - 1);
    sign = -sign;
  }
  return sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(5, 9);
  auto &a = harness.parameter(n * n, -1, 1);
  return harness.run<determinant>(a, n);
}
