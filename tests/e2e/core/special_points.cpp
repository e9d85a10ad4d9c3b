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

int main() {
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
