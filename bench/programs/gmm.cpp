// The log-likelihood of a Gaussian mixture with full covariances: scratch reused for each point.
// A component's precision is given by its Cholesky factor, as a log diagonal and a lower triangle.
#include "harness.h"

static double log_sum_exp(const Vector &x) {
  double largest = *std::max_element(x.begin(), x.end());
  double sum = 0;
  for (double value : x)
    sum += std::exp(value - largest);
  return largest + std::log(sum);
}

static double mahalanobis(int dim, const double *diagonal, const double *lower,
                          const Vector &centred) {
  double sum = 0;
  for (int i = 0; i < dim; i++) {
    double z = diagonal[i] * centred[i];
    for (int j = 0; j < i; j++)
      z += lower[i * (i - 1) / 2 + j] * centred[j];
    sum += z * z;
  }
  return sum;
}

static double log_likelihood(int n, int components, int dim, const double *points,
                             const double *logits, const double *means, const double *log_diagonal,
                             const double *lower) {
  int triangle = dim * (dim - 1) / 2;
  Vector diagonal(components * dim), log_determinant(components), terms(components);
  for (int k = 0; k < components; k++) {
    terms[k] = logits[k];
    for (int i = 0; i < dim; i++) {
      diagonal[k * dim + i] = std::exp(log_diagonal[k * dim + i]);
      log_determinant[k] += log_diagonal[k * dim + i];
    }
  }
  double total = -n * (log_sum_exp(terms) + 0.5 * dim * std::log(2 * M_PI));

  Vector centred(dim);
  for (int p = 0; p < n; p++) {
    for (int k = 0; k < components; k++) {
      for (int i = 0; i < dim; i++)
        centred[i] = points[p * dim + i] - means[k * dim + i];
      double distance = mahalanobis(dim, &diagonal[k * dim], &lower[k * triangle], centred);
      terms[k] = logits[k] + log_determinant[k] - 0.5 * distance;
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
  return harness.run(
      [&] {
        return log_likelihood(n, components, dim, points.data(), logits.value.data(),
                              means.value.data(), log_diagonal.value.data(), lower.value.data());
      },
      [&] {
        __enzyme_autodiff((void *)log_likelihood, enzyme_const, n, enzyme_const, components,
                          enzyme_const, dim, enzyme_const, points.data(), enzyme_dup,
                          logits.value.data(), logits.gradient.data(), enzyme_dup,
                          means.value.data(), means.gradient.data(), enzyme_dup,
                          log_diagonal.value.data(), log_diagonal.gradient.data(), enzyme_dup,
                          lower.value.data(), lower.gradient.data());
      });
}
