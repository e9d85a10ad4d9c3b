// The squared error of a natural cubic spline against samples, by knots and heights: a tridiagonal
// solve, then a binary search for each sample.
#include "harness.h"

// The second derivatives at the knots, by the Thomas algorithm.
static Vector curvatures(const Vector &x, const Vector &y) {
  int n = int(x.size());
  Vector m(n), upper(n);
  for (int i = 1; i < n - 1; i++) {
    Real left = x[i] - x[i - 1], right = x[i + 1] - x[i];
    Real bend = 6 * ((y[i + 1] - y[i]) / right - (y[i] - y[i - 1]) / left);
    Real pivot = 2 * (left + right) - left * upper[i - 1];
    upper[i] = right / pivot;
    m[i] = (bend - left * m[i - 1]) / pivot;
  }
  for (int i = n - 2; i > 0; i--)
    m[i] -= upper[i] * m[i + 1];
  return m;
}

static Real evaluate(const Vector &x, const Vector &y, const Vector &m, Real t) {
  size_t i = std::upper_bound(x.begin() + 1, x.end() - 1, t) - x.begin() - 1;
  Real h = x[i + 1] - x[i], a = (x[i + 1] - t) / h, b = 1 - a;
  Real cubic = (a * a * a - a) * m[i] + (b * b * b - b) * m[i + 1];
  return a * y[i] + b * y[i + 1] + cubic * h * h / 6;
}

static Real squared_error(const Vector &x, const Vector &y, const Vector &times,
                            const Vector &samples) {
  Vector m = curvatures(x, y);
  Real sum = 0;
  for (size_t i = 0; i < times.size(); i++) {
    Real residual = evaluate(x, y, m, times[i]) - samples[i];
    sum += residual * residual;
  }
  return sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int knots = harness.size(20, 1'000), n = harness.size(500, 500'000);
  auto &x = harness.parameter(knots, -0.3, 0.3);
  auto &y = harness.parameter(knots, -1, 1);
  for (int i = 0; i < knots; i++)
    x.value[i] += i;
  Vector times = harness.data(n, 0, knots - 1), samples = harness.data(n, -1, 1);
  return harness.run<squared_error>(x, y, times, samples);
}
