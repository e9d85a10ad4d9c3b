// The negative log-likelihood of a Gaussian with covariance A B B^T A^T + I: matrix products, a
// transpose, a Cholesky factorisation and a triangular solve, on a small matrix class.
#include "harness.h"

namespace {
struct Matrix {
  int n;
  Vector entries;

  explicit Matrix(int n) : n(n), entries(n * n) {}
  Matrix(int n, const Real *source) : n(n), entries(source, source + n * n) {}
  Real &operator()(int i, int j) { return entries[i * n + j]; }
  Real operator()(int i, int j) const { return entries[i * n + j]; }
};
} // namespace

static Matrix operator*(const Matrix &a, const Matrix &b) {
  Matrix product(a.n);
  for (int i = 0; i < a.n; i++)
    for (int k = 0; k < a.n; k++)
      for (int j = 0; j < a.n; j++)
        product(i, j) += a(i, k) * b(k, j);
  return product;
}

static Matrix transpose(const Matrix &a) {
  Matrix result(a.n);
  for (int i = 0; i < a.n; i++)
    for (int j = 0; j < a.n; j++)
      result(j, i) = a(i, j);
  return result;
}

static Matrix cholesky(const Matrix &a) {
  Matrix lower(a.n);
  for (int i = 0; i < a.n; i++)
    for (int j = 0; j <= i; j++) {
      Real sum = a(i, j);
      for (int k = 0; k < j; k++)
        sum -= lower(i, k) * lower(j, k);
      lower(i, j) = i == j ? std::sqrt(sum) : sum / lower(j, j);
    }
  return lower;
}

static Vector solve_lower(const Matrix &lower, const Real *b) {
  Vector x(lower.n);
  for (int i = 0; i < lower.n; i++) {
    Real sum = b[i];
    for (int j = 0; j < i; j++)
      sum -= lower(i, j) * x[j];
    x[i] = sum / lower(i, i);
  }
  return x;
}

static Real negative_log_likelihood(int n, const Real *a, const Real *b, const Real *y) {
  Matrix factor = Matrix(n, a) * Matrix(n, b);
  Matrix covariance = factor * transpose(factor);
  for (int i = 0; i < n; i++)
    covariance(i, i) += 1;
  Matrix lower = cholesky(covariance);
  Vector z = solve_lower(lower, y);
  Real total = 0;
  for (int i = 0; i < n; i++)
    total += Real(0.5) * z[i] * z[i] + std::log(lower(i, i));
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(8, 128);
  auto &a = harness.parameter(n * n, -0.5, 0.5);
  auto &b = harness.parameter(n * n, -0.5, 0.5);
  Vector y = harness.data(n, -1, 1);
  return harness.run<negative_log_likelihood>(n, a, b, y);
}
