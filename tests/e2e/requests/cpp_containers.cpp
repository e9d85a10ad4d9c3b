// flags: -std=c++20
// The gradient with respect to each kind of container, into each kind of container.
#include "check.h"

#include <llgrad.hpp>
#include <span>

struct Model {
  std::vector<double> weights{2, 3};
  double of_pointer(const double *p) const { return weights[0] * p[0] * p[0] + weights[1] * p[1]; }
  double of_vector(const std::vector<double> &p) const { return of_pointer(p.data()); }
  double of_span(std::span<const double> p) const { return of_pointer(p.data()); }
};

struct Owner {
  std::vector<double> elements{5, 7};
  double *data() { return elements.data(); }
  const double *data() const { return elements.data(); }
  int size() const { return 2; }
};

template <class F, class X, class G> void expect_gradient(F f, const X &x, G &&g) {
  CHECK(llgrad::value_and_gradient(f, x, g), 71);
  CHECK(g[0], 20);
  CHECK(g[1], 3);
}

template <class Action> bool is_refused(Action action) {
  try {
    action();
  } catch (const std::invalid_argument &) {
    return true;
  }
  return false;
}

int main() {
  Model model;
  auto of_vector = [&](auto p) { return model.of_vector(p); };
  auto of_span = [&](const auto &p) { return model.of_span(p); };
  auto of_pointer = [&](auto p) { return model.of_pointer(p); };

  std::vector<double> vector{5, 7}, g{9, 9, 9};
  std::array<double, 2> array{5, 7}, fixed{9, 9};
  double plain[2] = {5, 7}, room[2] = {9, 9};

  expect_gradient(of_vector, vector, g);
  CHECK(g.size(), 2);
  expect_gradient(of_vector, vector, fixed);
  expect_gradient(of_vector, vector, &room[0]);
  expect_gradient(of_span, array, g);
  expect_gradient(of_span, std::span<const double>(vector), std::span(room));
  expect_gradient(of_pointer, plain, room);
  expect_gradient(of_pointer, vector.data(), g);
  expect_gradient(of_pointer, llgrad::span(vector.data(), 2), &room[0]);
  expect_gradient([&](const Owner &p) { return model.of_pointer(p.data()); }, Owner{}, g);

  CHECK(llgrad::gradient(of_vector, vector)[0], 20);
  CHECK(llgrad::gradient(of_pointer, plain)[0], 20);
  CHECK(llgrad::gradient([](auto p) { return p[0] * p[1]; }, std::array{2.0f, 3.0f})[0], 3);
  CHECK(llgrad::gradient([](double x) { return x * x; }, 3.0), 6);

  CHECK(is_refused([&] { llgrad::gradient(of_vector, vector, std::span(room, 1)); }), true);
  CHECK(is_refused([&] { llgrad::gradient(of_vector, vector, vector); }), true);
  CHECK(model.weights[0], 2);
}
