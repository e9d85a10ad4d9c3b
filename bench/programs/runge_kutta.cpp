// Classical Runge-Kutta on a ring of competing species: a nonlinear right-hand side, four stages
// of scratch, and a state that every step overwrites.
#include "harness.h"

static void growth(const Vector &rates, const Vector &y, Vector &slope) {
  int n = int(y.size());
  for (int i = 0; i < n; i++) {
    double left = y[i == 0 ? n - 1 : i - 1], right = y[i == n - 1 ? 0 : i + 1];
    slope[i] = rates[i] * y[i] * (1 - y[i] - 0.3 * left - 0.5 * right);
  }
}

static void advance(const Vector &y, double dt, const Vector &slope, Vector &out) {
  for (size_t i = 0; i < y.size(); i++)
    out[i] = y[i] + dt * slope[i];
}

static double final_energy(const Vector &initial, const Vector &rates, double duration, int steps) {
  size_t n = initial.size();
  double dt = duration / steps;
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
  double energy = 0;
  for (double value : y)
    energy += value * value;
  return energy;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int species = harness.size(16, 1'000), steps = harness.size(100, 1'000);
  auto &initial = harness.parameter(species, 0.1, 1);
  auto &rates = harness.parameter(species, 0.5, 1.5);
  double duration = 3;
  return harness.run([&] { return final_energy(initial.value, rates.value, duration, steps); },
                     [&] {
                       __enzyme_autodiff((void *)final_energy, enzyme_dup, &initial.value,
                                         &initial.gradient, enzyme_dup, &rates.value,
                                         &rates.gradient, enzyme_const, duration, enzyme_const,
                                         steps);
                     });
}
