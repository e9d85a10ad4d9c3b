// Objects of many types behind one interface, whose pointers the analysis takes for one another.
#include "core.hpp"

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>

struct Term {
  virtual ~Term() = default;
  virtual double at(const Vector &x) = 0;
};

struct Squares : Term {
  Vector scratch;
  double at(const Vector &x) override {
    scratch.clear();
    for (double v : x) scratch.push_back(v * v);
    return std::accumulate(scratch.begin(), scratch.end(), 0.0);
  }
};

struct Cached : Term {
  std::function<double(double)> function = [rate = 3.0](double t) { return sin(rate * t); };
  std::map<int, double> cache;
  double at(const Vector &x) override {
    cache.clear();
    double sum = 0;
    for (int i = 0; i < 6; i++) {
      auto [entry, is_new] = cache.try_emplace(i % 3);
      if (is_new) entry->second = function(x[i % 3]);
      sum += entry->second * i;
    }
    return sum;
  }
};

// It is constant, is built outside the request, and keeps the address of its argument.
struct Model {
  std::vector<std::unique_ptr<Term>> terms;
  const Vector *last = nullptr;
  double operator()(const Vector &x) {
    last = &x;
    double sum = 0;
    for (auto &term : terms) sum += term->at(*last) * (*last)[0];
    return sum;
  }
};

static double anything(const Vector &x) {
  std::vector<std::any> things{x[0], x, std::string(40, 'x'), &x[1]};
  things.push_back(std::function<double()>([&x, first = x[0]] { return first * x[2]; }));
  auto copy = things;
  return std::any_cast<double>(copy[0]) * std::any_cast<Vector &>(copy[1])[2] * *std::any_cast<const double *>(things[3]) +
         std::any_cast<std::function<double()> &>(copy[4])() * std::any_cast<std::string &>(copy[2]).size();
}

int main() {
  Model model;
  model.terms.push_back(std::make_unique<Squares>());
  model.terms.push_back(std::make_unique<Cached>());
  for (double first : {1.1, 1.3}) CHECK_GRADIENT(model, {first, 2.2, 0.3});
  CHECK_GRADIENT(anything, {1.1, 2.2, 0.3});
}
