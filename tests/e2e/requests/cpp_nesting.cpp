// Second derivatives in all four orders, and an inner function that captures the outer variable.
#include "check.h"

#include <llgrad.hpp>

static double cube(double x) { return x * x * x; }

int main() {
  auto forward = [](double x) { return llgrad::derivative(cube, x); };
  auto reverse = [](double x) { return llgrad::gradient(cube, x); };
  CHECK(llgrad::derivative(forward, 2.0), 12);
  CHECK(llgrad::derivative(reverse, 2.0), 12);
  CHECK(llgrad::gradient(forward, 2.0), 12);
  CHECK(llgrad::gradient(reverse, 2.0), 12);

  // Confusing the two perturbations would give 2.
  auto outer = [](double x) { return x * llgrad::derivative([&](double y) { return x + y; }, 1.0); };
  CHECK(llgrad::derivative(outer, 1.0), 1);

  using Vector = std::vector<double>;
  auto f = [](const Vector &p) { return p[0] * p[0] * p[1]; };
  Vector x{2, 3}, direction{1, 0}, g(2), hessian_product;
  llgrad::jvp([&](const Vector &p, Vector &out) { llgrad::gradient(f, p, out); }, x, direction, g, hessian_product);
  CHECK(g[0], 12);
  CHECK(hessian_product[0], 6);
  CHECK(hessian_product[1], 4);
}
