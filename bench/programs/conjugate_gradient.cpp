// The compliance of a sparse system, solved by a fixed number of conjugate gradient steps.
#include "harness.h"

struct Pattern {
  std::vector<int> starts, columns;
};

static void multiply(const Pattern &a, const Real *entries, const Vector &x, Vector &y) {
  for (size_t i = 0; i < y.size(); i++) {
    Real sum = 8 * x[i];
    for (int k = a.starts[i]; k < a.starts[i + 1]; k++)
      sum += entries[k] * x[a.columns[k]];
    y[i] = sum;
  }
}

static Real dot(const Vector &a, const Vector &b) {
  Real sum = 0;
  for (size_t i = 0; i < a.size(); i++)
    sum += a[i] * b[i];
  return sum;
}

static Real compliance(const Pattern &a, const Real *entries, const Vector &load, int rounds) {
  Vector x(load.size()), r = load, p = load, q(load.size());
  Real rr = dot(r, r);
  for (int round = 0; round < rounds; round++) {
    multiply(a, entries, p, q);
    Real alpha = rr / dot(p, q);
    for (size_t i = 0; i < x.size(); i++)
      x[i] += alpha * p[i], r[i] -= alpha * q[i];
    Real next = dot(r, r);
    for (size_t i = 0; i < x.size(); i++)
      p[i] = r[i] + next / rr * p[i];
    rr = next;
  }
  return dot(x, load);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(100, 50000), rounds = harness.size(6, 12);
  Pattern a{{0}, {}};
  for (int i = 0; i < n; i++) {
    for (int k = 3 + harness.index(5); k--;)
      a.columns.push_back((i + harness.index(50)) % n);
    a.starts.push_back(int(a.columns.size()));
  }
  auto &entries = harness.parameter(int(a.columns.size()), -0.5, 0.5);
  auto &load = harness.parameter(n, -1, 1);
  return harness.run<compliance>(a, entries, load, rounds);
}
