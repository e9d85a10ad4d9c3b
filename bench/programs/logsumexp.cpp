// Log-sum-exp, shifted by the maximum: two reductions over one array.
#include "harness.h"

static Real log_sum_exp(const Real *x, int n) {
  Real largest = x[0];
  for (int i = 1; i < n; i++)
    largest = std::max(largest, x[i]);
  Real sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::exp(x[i] - largest);
  return largest + std::log(sum);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(2'000, 1'000'000);
  auto &x = harness.parameter(n, -5, 5);
  return harness.run<log_sum_exp>(x, n);
}
