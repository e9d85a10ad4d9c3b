// Classical Runge-Kutta on a ring of competing species: a nonlinear right-hand side, four stages
// of scratch, and a state that every step overwrites.
#include "harness.h"

static void growth(const Vector &rates, const Vector &y, Vector &slope) {
  int n = int(y.size());
  for (int i = 0; i < n; i++) {
    Real left = y[i == 0 ? n - 1 : i - 1], right = y[i == n - 1 ? 0 : i + 1];
    slope[i] = rates[i] * y[i] * (1 - y[i] - Real(0.3) * left - Real(0.5) * right);
  }
}

static void advance(const Vector &y, Real dt, const Vector &slope, Vector &out) {
  for (size_t i = 0; i < y.size(); i++)
    out[i] = y[i] + dt * slope[i];
}

static Real final_energy(const Vector &initial, const Vector &rates, Real duration, int steps) {
  size_t n = initial.size();
  Real dt = duration / steps;
  Vector y = initial, stage(n), k1(n), k2(n), k3(n), k4(n);
  for (int step = 0; step < steps; step++) {
    growth(rates, y, k1);
    advance(y, dt / 2, k1, stage);
    growth(rates, stage, k2);
    advance(y, dt / 2, k2, stage);
    growth(rates, stage, k3);
    advance(y, dt, k3, stage);
    growth(rates, stage, k4);
    for (size_t i = 0; i < n; i++)
      y[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
  }
  Real energy = 0;
  for (Real value : y)
    energy += value * value;
  return energy;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int species = harness.size(16, 1'000), steps = harness.size(100, 1'000);
  auto &initial = harness.parameter(species, 0.1, 1);
  auto &rates = harness.parameter(species, 0.5, 1.5);
  Real duration = 3;
  return harness.run<final_energy>(initial, rates, duration, steps);
}
