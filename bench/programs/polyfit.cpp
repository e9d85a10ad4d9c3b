// The squared error of a polynomial against samples: a short recurrence inside a long sum.
#include "harness.h"

static Real horner(const Vector &coefficients, Real t) {
  Real value = 0;
  for (size_t i = coefficients.size(); i-- > 0;)
    value = value * t + coefficients[i];
  return value;
}

static Real squared_error(const Vector &coefficients, const Vector &t, const Vector &y) {
  Real sum = 0;
  for (size_t i = 0; i < t.size(); i++) {
    Real residual = horner(coefficients, t[i]) - y[i];
    sum += residual * residual;
  }
  return sum / 2;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int samples = harness.size(500, 500'000);
  auto &coefficients = harness.parameter(harness.size(8, 32), -1, 1);
  Vector t = harness.data(samples, -1, 1), y = harness.data(samples, -1, 1);
  return harness.run<squared_error>(coefficients, t, y);
}
