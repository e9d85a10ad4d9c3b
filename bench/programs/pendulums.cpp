// A chain of pendulums, stepped with value-style vectors: each step returns a new state.
#include "harness.h"

static Vector acceleration(const Vector &angle, const Vector &coupling) {
  Vector a(angle.size());
  for (size_t i = 0; i < angle.size(); i++) {
    a[i] = -angle[i] + angle[i] * angle[i] * angle[i] / 6;
    if (i > 0)
      a[i] += coupling[i] * (angle[i - 1] - angle[i]);
  }
  return a;
}

static Vector axpy(const Vector &y, Real h, const Vector &x) {
  Vector z(y.size());
  for (size_t i = 0; i < y.size(); i++)
    z[i] = y[i] + h * x[i];
  return z;
}

static Real energy(const Vector &start, const Vector &coupling, int steps) {
  Vector angle = start, speed(start.size());
  Real h = Real(2) / steps;
  for (int t = 0; t < steps; t++) {
    speed = axpy(speed, h, acceleration(angle, coupling));
    angle = axpy(angle, h, speed);
  }
  Real e = 0;
  for (size_t i = 0; i < angle.size(); i++)
    e += speed[i] * speed[i] + angle[i] * angle[i];
  return e;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(12, 2000), steps = harness.size(50, 4000);
  auto &start = harness.parameter(n, -0.5, 0.5);
  auto &coupling = harness.parameter(n, 0.1, 0.5);
  return harness.run<energy>(start, coupling, steps);
}
