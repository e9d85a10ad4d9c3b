// flags: -std=c++17
// Functions, functors and methods, in the general form and as Jacobian products.
#include "check.h"

#include <llgrad.hpp>

using llgrad::constant, llgrad::duplicated;
using Vector = std::vector<double>;

static double cube(double x) { return x * x * x; }
static double square(double x) { return x * x; }
static double product(const Vector &x) { return x[0] * x[1]; }
static void rotate(const Vector &x, Vector &y) { y[0] = x[0] * x[1], y[1] = x[0] - x[1]; }

struct Spring {
  double stiffness, rest;
  double energy(double x) const { return stiffness * (x - rest) * (x - rest); }
  double operator()(double x) const { return energy(x); }
};

int main() {
  CHECK(llgrad::derivative(cube, 2.0), 12);
  CHECK(llgrad::derivative(&square, 2.0), 4);
  CHECK(llgrad::derivative([](float x) { return x * x; }, 2.0f), 4);

  Spring spring{3, 1}, d_spring{0, 0};
  CHECK(llgrad::derivative(spring, 3.0), 12);

  double dx = 1;
  CHECK(llgrad::reverse(&Spring::energy, duplicated(spring, d_spring), duplicated(3.0, dx)), 12);
  CHECK(dx, 13);
  CHECK(d_spring.stiffness, 4);
  llgrad::reverse_seeded(-1, &Spring::energy, constant(spring), duplicated(3.0, dx));
  CHECK(dx, 1);

  auto [value, tangent] = llgrad::forward([](int n, double x) { return n * x * x; }, constant(2), duplicated(3.0, 1.0));
  CHECK(value, 18);
  CHECK(tangent, 12);

  const Vector x{2, 3}, direction{1, 10};
  CHECK(llgrad::gradient(product, x)[0], 3);
  CHECK(llgrad::jvp(product, x, std::array{1.0, 10.0}).tangent, 23);

  Vector y(2), out;
  llgrad::jvp(rotate, x, direction, y, out);
  CHECK(y[0], 6);
  CHECK(out[1], -9);
  llgrad::vjp(rotate, x, out, y, direction);
  CHECK(out[0], 13);
  CHECK(direction[1], 10);

  double pair[2];
  llgrad::vjp([](const Vector &p) { return std::array{p[0] * p[1], p[1]}; }, x, out, pair, direction);
  CHECK(pair[0], 6);
  CHECK(out[1], 12);

  Vector seed{1, 0}, gradient{0, 0};
  llgrad::reverse(rotate, duplicated(x, gradient), llgrad::duplicated_no_need(y, seed));
  CHECK(gradient[1], 2);
}
