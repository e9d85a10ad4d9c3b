// The input is the very member that the function assigns it to, or is its own direction.
#include "check.h"

#include <llgrad.hpp>

using Vector = std::vector<double>;

int main() {
  Vector weights{2, 3}, g, y(1), dy{1};
  auto loss = [&](const Vector &p) {
    weights = p;
    return weights[0] * weights[1];
  };
  auto into = [&](const Vector &p, Vector &out) { out[0] = loss(p); };

  CHECK(llgrad::value_and_gradient(loss, weights, g), 6);
  CHECK(g[0], 3);
  CHECK(llgrad::jvp(loss, weights, Vector{0, 1}).tangent, 2);
  llgrad::vjp(into, weights, g, y, dy);
  CHECK(g[1], 2);
  llgrad::jvp(into, weights, Vector{1, 0}, y, dy);
  CHECK(dy[0], 3);

  double x[] = {2, 3}, ones[] = {1, 1};
  volatile bool is_active = true;
  auto either = [&](const double *p) {
    const double *chosen = is_active ? p : ones;
    return chosen[0] * chosen[1];
  };
  CHECK(llgrad::jvp(either, x, x).tangent, 12);
}
