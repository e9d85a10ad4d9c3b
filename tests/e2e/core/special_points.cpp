// Equality tests, kinks and zero times infinity give the same answer in both modes.
#include "core.hpp"

#define CHECK_SLOPE(expression, at, slope) \
  do { \
    auto f = [](double x) { return expression; }; \
    CHECK(llgrad::derivative(f, double(at)), slope); \
    CHECK(llgrad::gradient(f, double(at)), slope); \
  } while (0)

// Under the test, an optimiser would replace `x` by 1.0.
static double product(double x, double y) {
  if (x == 1.0) return x * y;
  return x + y;
}

static volatile double zero = 0;

// The infinite slope passes through memory before it meets its zero.
static double through_memory(double x, int n, double weight) {
  std::vector<double> roots(n, x);
  for (int i = 1; i < n; i++) roots[i] = roots[i - 1] * roots[i / 2] + sqrt(x);
  return x + weight * roots[n - 1];
}

int main() {
  int n = 5 + zero;
  double weight = zero;
  CHECK(llgrad::derivative([=](double x) { return through_memory(x, n, weight); }, 0.0), 1);

  CHECK_SLOPE(product(x, 3), 1, 3);
  CHECK_SLOPE(product(x, 3), 2, 1);
  CHECK_SLOPE(product(x, x), 1, 2);
  CHECK_SLOPE(x != 2 ? 0 : x * x, 2, 4);

  CHECK_SLOPE(fabs(x), 0, 1);
  CHECK_SLOPE(x > 0 ? x : 0, 0, 0);
  CHECK_SLOPE(x >= 0 ? x : 0, 0, 1);

  CHECK_SLOPE(x + zero * sqrt(x), 0, 1);
  CHECK_SLOPE(x + sqrt(zero * x), 1, 1);
  CHECK_SLOPE(fmax(x + 1, log(x)), 0, 1);
  CHECK_SLOPE(pow(x, zero + 2), 0, 0);
  CHECK_SLOPE(pow(zero, x), 2, 0);
}
