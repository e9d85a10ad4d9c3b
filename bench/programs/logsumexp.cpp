// Log-sum-exp, shifted by the maximum: two reductions over one array.
#include "harness.h"

static double log_sum_exp(const double *x, int n) {
  double largest = x[0];
  for (int i = 1; i < n; i++)
    largest = std::max(largest, x[i]);
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::exp(x[i] - largest);
  return largest + std::log(sum);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(2'000, 1'000'000);
  auto &x = harness.parameter(n, -5, 5);
  return harness.run([&] { return log_sum_exp(x.value.data(), n); },
                     [&] {
                       __enzyme_autodiff((void *)log_sum_exp, enzyme_dup, x.value.data(),
                                         x.gradient.data(), enzyme_const, n);
                     });
}
