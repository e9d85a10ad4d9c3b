// A captured model has no shadow, yet derivatives pass through its members and virtual methods.
#include "core.hpp"

#include <memory>

struct Term {
  virtual ~Term() = default;
  virtual double energy(double x) = 0;
};

struct Spring : Term {
  double stiffness;
  explicit Spring(double stiffness) : stiffness(stiffness) {}
  double energy(double x) override { return stiffness * x * x; }
};

struct Wave : Term {
  double last = 0;
  double energy(double x) override { return (last = sin(x)) * x; }
};

struct Model {
  Vector times{1, 2, 3}, scratch;
  std::vector<std::shared_ptr<Term>> terms{std::make_shared<Spring>(2), std::make_shared<Wave>()};
  double total = 0;

  double loss(const Vector &p) {
    scratch.clear();
    for (double t : times) scratch.push_back(p[0] * exp(-p[1] * t));
    std::unique_ptr<Term> own = std::make_unique<Spring>(p[2]);
    total = own->energy(p[0]);
    for (double value : scratch)
      for (auto &term : terms) total += term->energy(value);
    return total;
  }
};

int main() {
  Model model;
  CHECK_GRADIENT(model.loss, {0.7, 0.3, -0.4});
  CHECK_GRADIENT(model.loss, {1.1, 0.2, 0.5});
}
