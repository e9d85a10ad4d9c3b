// Compares the derivatives of a function of a vector with central differences.
#include "../requests/check.h"

#include <llgrad.hpp>
#include <vector>

using Vector = std::vector<double>;

// Both modes, by each element.
#define CHECK_GRADIENT(f, ...) check_gradient([&](const Vector &p) { return f(p); }, __VA_ARGS__, #f, __LINE__)
// The same, and then the gradient of each mode's derivative along a direction: all four orders.
#define CHECK_HESSIAN(f, ...) check_hessian([&](const Vector &p) { return f(p); }, __VA_ARGS__, #f, __LINE__)

template <class F> double difference(F f, Vector x, size_t i) {
  const double step = 1e-5;
  x[i] += step;
  double above = f(x);
  x[i] -= 2 * step;
  return (above - f(x)) / (2 * step);
}

template <class F> void check_gradient(F f, const Vector &x, const char *name, int line) {
  Vector gradient;
  check(llgrad::value_and_gradient(f, x, gradient), f(x), name, line);
  for (size_t i = 0; i < x.size(); i++) {
    Vector direction(x.size());
    direction[i] = 1;
    auto [value, tangent] = llgrad::jvp(f, x, direction);
    check(value, f(x), name, line);
    check(tangent, difference(f, x, i), name, line);
    check(gradient[i], tangent, name, line);
  }
}

template <class F> void check_hessian(F f, const Vector &x, const char *name, int line) {
  Vector direction;
  for (size_t i = 0; i < x.size(); i++) direction.push_back(0.3 + 0.4 * i);
  auto forward = [&](const Vector &p) {
    auto [value, tangent] = llgrad::jvp(f, p, direction);
    return tangent;
  };
  auto reverse = [&](const Vector &p) {
    Vector gradient = llgrad::gradient(f, p);
    double slope = 0;
    for (size_t i = 0; i < p.size(); i++) slope += gradient[i] * direction[i];
    return slope;
  };
  check_gradient(f, x, name, line);
  check_gradient(forward, x, name, line);
  check_gradient(reverse, x, name, line);
}
