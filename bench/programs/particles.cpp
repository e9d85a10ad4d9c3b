// The Lennard-Jones energy of particles in a periodic box: all pairs, of which a cut-off skips
// most.
#include "harness.h"

static Real pair_energy(Real squared_distance, Real epsilon, Real sigma) {
  Real s2 = sigma * sigma / squared_distance, s6 = s2 * s2 * s2;
  return 4 * epsilon * (s6 * s6 - s6);
}

static Real energy(int n, const Real *positions, Real epsilon, Real sigma, Real box, Real cutoff) {
  Real at_cutoff = pair_energy(cutoff * cutoff, epsilon, sigma), total = 0;
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      Real squared_distance = 0;
      for (int axis = 0; axis < 3; axis++) {
        Real delta = positions[3 * i + axis] - positions[3 * j + axis];
        delta -= box * std::rint(delta / box);
        squared_distance += delta * delta;
      }
      if (squared_distance < cutoff * cutoff)
        total += pair_energy(squared_distance, epsilon, sigma) - at_cutoff;
    }
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int side = harness.size(5, 13), n = side * side * side;
  Real spacing = Real(1.1), box = spacing * side, cutoff = Real(2.5);
  auto &positions = harness.parameter(3 * n, -0.1, 0.1);
  auto &epsilon = harness.parameter(1, 0.9, 1.1);
  auto &sigma = harness.parameter(1, 0.95, 1);
  for (int i = 0; i < n; i++) {
    positions.value[3 * i] += spacing * (i % side);
    positions.value[3 * i + 1] += spacing * (i / side % side);
    positions.value[3 * i + 2] += spacing * (i / side / side);
  }
  return harness.run<energy>(n, positions, epsilon, sigma, box, cutoff);
}
