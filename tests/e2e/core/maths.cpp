// Every row of the table of partials to second order: double against differences, float against double.
// flags: -Wno-absolute-value
#include "core.hpp"

#include <array>
#include <type_traits>

#define LIBM(name, ...) (std::is_same_v<T, float> ? T(name##f(__VA_ARGS__)) : T(name(__VA_ARGS__)))
#define ROW(expression) \
  if (row == __COUNTER__) return expression;

// The second derivatives of `tgamma` and `lgamma` reach the row of the polygamma function.
template <class T> static T operation(int row, T a, T b, T c) {
  ROW(a + b) ROW(a - b) ROW(a * b) ROW(a / b) ROW(-a) ROW(a * b + c) ROW(LIBM(fma, a, b, c))
  ROW(LIBM(fabs, a - b)) ROW(LIBM(copysign, a - b, c - 1)) ROW(LIBM(fdim, a, b))
  ROW(LIBM(fmin, a, b)) ROW(__builtin_elementwise_minimum(a, b)) ROW(__builtin_elementwise_minimumnum(a, b))
  ROW(LIBM(fmax, a, b)) ROW(__builtin_elementwise_maximum(a, b)) ROW(__builtin_elementwise_maximumnum(a, b))
  ROW(a * LIBM(floor, c)) ROW(a * LIBM(ceil, c)) ROW(a * LIBM(trunc, c)) ROW(a * LIBM(round, c))
  ROW(a * LIBM(roundeven, c)) ROW(a * LIBM(rint, c)) ROW(a * LIBM(nearbyint, c)) ROW(a * LIBM(logb, c))
  ROW(LIBM(fmod, c, a)) ROW(LIBM(remainder, c, a)) ROW(LIBM(ldexp, a, row % 4)) ROW(LIBM(nextafter, a, b))
  ROW(LIBM(sqrt, a)) ROW(LIBM(cbrt, a - b)) ROW(LIBM(hypot, a, b))
  ROW(LIBM(pow, a, b)) ROW(LIBM(pow, -a, 3)) ROW(LIBM(__builtin_powi, a - b, int(4 * c)))
  ROW(LIBM(exp, a)) ROW(LIBM(exp2, a)) ROW(LIBM(exp10, a)) ROW(LIBM(expm1, a))
  ROW(LIBM(log, a)) ROW(LIBM(log2, a)) ROW(LIBM(log10, a)) ROW(LIBM(log1p, a))
  ROW(LIBM(sin, a)) ROW(LIBM(cos, a)) ROW(LIBM(tan, a))
  ROW(LIBM(asin, a)) ROW(LIBM(acos, a)) ROW(LIBM(atan, a)) ROW(LIBM(atan2, a, b - c))
  ROW(LIBM(sinh, a)) ROW(LIBM(cosh, a)) ROW(LIBM(tanh, a))
  ROW(LIBM(asinh, a - b)) ROW(LIBM(acosh, 1 + a)) ROW(LIBM(atanh, a))
  ROW(LIBM(erf, a)) ROW(LIBM(erfc, a))
  ROW(LIBM(tgamma, c)) ROW(LIBM(tgamma, -a)) ROW(LIBM(lgamma, c)) ROW(LIBM(lgamma, -a))
  ROW(LIBM(j0, c)) ROW(LIBM(j1, c)) ROW(LIBM(jn, 3, c)) ROW(LIBM(y0, c)) ROW(LIBM(y1, c)) ROW(LIBM(yn, 2, 1 + c))
  abort();
}
const int rows = __COUNTER__;

// The product gives the linear rows a second derivative too.
template <class T> static double function(int row, const Vector &x) {
  T y = operation<T>(row, x[0], x[1], x[2]);
  return y * (1 + y);
}

// The first and second derivatives along a direction, each by forward and by reverse mode.
template <class T> static std::array<double, 4> along(int row, const Vector &x) {
  auto f = [&](double t) { return function<T>(row, {x[0] + t, x[1] + 0.7 * t, x[2] - 0.4 * t}); };
  auto forward = [&](double t) { return llgrad::derivative(f, t); };
  auto reverse = [&](double t) { return llgrad::gradient(f, t); };
  return {forward(0), reverse(0), llgrad::gradient(forward, 0.0), llgrad::derivative(reverse, 0.0)};
}

int main() {
  for (const Vector &x : {Vector{0.37, 0.81, 2.3}, Vector{0.62, 0.24, 0.7}})
    for (int row = 0; row < rows; row++) {
      char name[32];
      snprintf(name, sizeof name, "row %d at %g", row, x[0]);
      check_hessian([&](const Vector &p) { return function<double>(row, p); }, x, name, __LINE__);
      auto wide = along<double>(row, x), narrow = along<float>(row, x);
      // Scaled so that `check` allows an error of 1e-4.
      for (int k = 0; k < 4; k++) check((narrow[k] - wide[k]) / (1 + fabs(wide[k])) / 100, 0, name, __LINE__);
    }
}
