// Arithmetic that resembles something with no derivative, or that leaves the range of its type.
#include "core.hpp"

#include <complex>

static double equal_by_bounds(const Vector &x) {
  if (x[0] >= 1 && x[0] <= 1) return x[0] * x[1];
  return x[0] * x[1] + (x[0] - 1) * (x[0] - 1) * sin(x[1]);
}

// Adding 2^23 can round to an integer, but this centres a 24-bit sample.
static float centred(float x) { return x - 8388608.0f; }

static float large_angle(float x) { return atan2f(x * 1e20f, 2e20f); }
static double small_angle(double x) { return atan2(x * 1e-170, 2e-170); }

static double complex_arithmetic(const Vector &x) {
  std::complex<double> z(x[0], x[1]), w(x[2], x[3]);
  return abs(exp(z) / w + sqrt(z * w) + pow(z, w)) + arg(log(w));
}

#define CHECK_SLOPE(f, x, want) (CHECK(llgrad::derivative(f, x), want), CHECK(llgrad::gradient(f, x), want))

int main() {
  CHECK_GRADIENT(equal_by_bounds, {1, 3});
  CHECK_SLOPE(centred, 5e6f, 1);
  CHECK_SLOPE(large_angle, 1.0f, 0.4);
  CHECK_SLOPE(small_angle, 1.0, 0.4);
  CHECK_GRADIENT(complex_arithmetic, {0.7, 1.3, -0.4, 2.1});
}
