// Fits a decay curve by gradient descent: `llgrad run examples/fit.cpp`.

#include <cmath>
#include <cstdio>
#include <vector>

#include <llgrad.hpp>

struct Model {
  std::vector<double> times, readings;

  double loss(const std::vector<double> &p) const {
    double sum = 0;
    for (std::size_t i = 0; i < times.size(); i++) {
      double miss = p[0] * std::exp(-p[1] * times[i]) - readings[i];
      sum += miss * miss;
    }
    return sum / times.size();
  }
};

int main() {
  Model model;
  for (int i = 0; i < 20; i++) {
    model.times.push_back(0.2 * i);
    model.readings.push_back(2.5 * std::exp(-0.8 * model.times.back()));
  }

  std::vector<double> p = {1, 1}, gradient(2);
  for (int step = 0; step < 2000; step++) {
    llgrad::value_and_gradient([&](const auto &q) { return model.loss(q); }, p, gradient);
    for (std::size_t i = 0; i < p.size(); i++) p[i] -= 0.2 * gradient[i];
  }
  std::printf("amplitude %.4f, rate %.4f\n", p[0], p[1]);
}
