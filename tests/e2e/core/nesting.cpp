// Second derivatives in all four orders, through loops, recursion and containers.
#include "core.hpp"

// The first derivative is zero at 0, so a test for zero in it would lose the second.
static double sine_squared(double x) { return sin(x) * sin(x); }

static double loops(const Vector &x) {
  double state = x[0];
  for (size_t i = 0; i < x.size(); i++)
    for (size_t j = 0; j <= i; j++) state = sin(state * x[i]) + x[j];
  while (state < 40) state *= 1 + x[1];
  return log(state);
}

static double tree(const double *x, size_t n) {
  return n == 1 ? *x : tanh(tree(x, n / 2)) * tree(x + n / 2, n - n / 2);
}
static double recursion(const Vector &x) { return tree(x.data(), x.size()); }

static double containers(const Vector &x) {
  Vector grown;
  for (double a : x)
    for (double b : x) grown.push_back(a * cos(b));
  Vector copy = grown;
  for (size_t i = 1; i < copy.size(); i++) copy[i] += 0.5 * copy[i - 1] * grown[i];
  return copy.back();
}

int main() {
  auto forward = [](double x) { return llgrad::derivative(sine_squared, x); };
  auto reverse = [](double x) { return llgrad::gradient(sine_squared, x); };
  CHECK(llgrad::derivative(forward, 0.0), 2);
  CHECK(llgrad::derivative(reverse, 0.0), 2);
  CHECK(llgrad::gradient(forward, 0.0), 2);
  CHECK(llgrad::gradient(reverse, 0.0), 2);
  CHECK(llgrad::gradient([&](double x) { return llgrad::gradient(reverse, x); }, 0.3), -4 * sin(0.6));

  Vector x{0.7, 1.3, -0.4, 0.9, 0.25};
  CHECK_HESSIAN(loops, x);
  CHECK_HESSIAN(recursion, x);
  CHECK_HESSIAN(containers, x);
}
