// The log-likelihood of a hidden Markov model with Gaussian emissions, by the scaled forward
// algorithm.
#include "harness.h"

static Real likelihood(int states, const Vector &observed, const Real *transition,
                       const Real *means, const Real *widths) {
  Vector alpha(states, Real(1) / states), next(states);
  Real total = 0;
  for (Real y : observed) {
    Real norm = 0;
    for (int j = 0; j < states; j++) {
      Real p = 0;
      for (int i = 0; i < states; i++)
        p += alpha[i] * transition[i * states + j];
      Real z = (y - means[j]) / widths[j];
      next[j] = p * std::exp(-z * z / 2) / widths[j];
      norm += next[j];
    }
    for (int j = 0; j < states; j++)
      alpha[j] = next[j] / norm;
    total += std::log(norm);
  }
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int states = harness.size(3, 24), n = harness.size(200, 20000);
  Vector observed = harness.data(n, -2, 2);
  auto &transition = harness.parameter(states * states, 0.1, 1);
  auto &means = harness.parameter(states, -2, 2);
  auto &widths = harness.parameter(states, 0.5, 1.5);
  return harness.run<likelihood>(states, observed, transition, means, widths);
}
