// The log-likelihood of a Gaussian mixture with full covariances: scratch reused for each point.
// A component's precision is given by its Cholesky factor, as a log diagonal and a lower triangle.
#include "harness.h"

static Real log_sum_exp(const Vector &x) {
  Real largest = *std::max_element(x.begin(), x.end());
  Real sum = 0;
  for (Real value : x)
    sum += std::exp(value - largest);
  return largest + std::log(sum);
}

static Real mahalanobis(int dim, const Real *diagonal, const Real *lower,
                          const Vector &centred) {
  Real sum = 0;
  for (int i = 0; i < dim; i++) {
    Real z = diagonal[i] * centred[i];
    for (int j = 0; j < i; j++)
      z += lower[i * (i - 1) / 2 + j] * centred[j];
    sum += z * z;
  }
  return sum;
}

static Real log_likelihood(int n, int components, int dim, const Real *points,
                             const Real *logits, const Real *means, const Real *log_diagonal,
                             const Real *lower) {
  int triangle = dim * (dim - 1) / 2;
  Vector diagonal(components * dim), log_determinant(components), terms(components);
  for (int k = 0; k < components; k++) {
    terms[k] = logits[k];
    for (int i = 0; i < dim; i++) {
      diagonal[k * dim + i] = std::exp(log_diagonal[k * dim + i]);
      log_determinant[k] += log_diagonal[k * dim + i];
    }
  }
  Real total = -n * (log_sum_exp(terms) + Real(0.5) * dim * std::log(Real(2 * M_PI)));

  Vector centred(dim);
  for (int p = 0; p < n; p++) {
    for (int k = 0; k < components; k++) {
      for (int i = 0; i < dim; i++)
        centred[i] = points[p * dim + i] - means[k * dim + i];
      Real distance = mahalanobis(dim, &diagonal[k * dim], &lower[k * triangle], centred);
      terms[k] = logits[k] + log_determinant[k] - Real(0.5) * distance;
    }
    total += log_sum_exp(terms);
  }
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(200, 4'000), components = harness.size(5, 25), dim = harness.size(4, 24);
  Vector points = harness.data(n * dim, -2, 2);
  auto &logits = harness.parameter(components, -1, 1);
  auto &means = harness.parameter(components * dim, -1, 1);
  auto &log_diagonal = harness.parameter(components * dim, -0.3, 0.3);
  auto &lower = harness.parameter(components * dim * (dim - 1) / 2, -0.2, 0.2);
  return harness.run<log_likelihood>(n, components, dim, points, logits, means, log_diagonal,
                                     lower);
}
