// Jacobians in each mode, Hessians, and their products with a vector.
#include "check.h"

#include <llgrad.hpp>

using Vector = std::vector<double>;

int main() {
  Vector x{2, 3}, y(3), one(1);
  auto tall = llgrad::jacobian([](const Vector &p) { return Vector{p[0] * p[1], p[1], sin(p[0])}; }, x, y);
  CHECK(tall.size() * tall[0].size(), 6);
  CHECK(tall[0][0], 3), CHECK(tall[0][1], 2), CHECK(tall[1][0], 0), CHECK(tall[2][0], cos(2)), CHECK(y[0], 6);

  auto wide = llgrad::jacobian([](const Vector &p, Vector &out) { out[0] = p[0] / p[1]; }, x, one);
  CHECK(wide.size(), 1), CHECK(wide[0][0], 1.0 / 3), CHECK(wide[0][1], -2.0 / 9);

  auto f = [](const auto &p) { return p[0] * p[0] * p[1]; };
  auto h = llgrad::hessian(f, x);
  CHECK(h[0][0], 6), CHECK(h[0][1], 4), CHECK(h[1][0], 4), CHECK(h[1][1], 0);

  float point[] = {2, 3};
  auto product = llgrad::hvp(f, point, std::array<float, 2>{1, 10});
  CHECK(product[0], 46), CHECK(product[1], 4);
  CHECK(llgrad::hessian(f, llgrad::span(x.data(), 2))[0][1], 4);
}
