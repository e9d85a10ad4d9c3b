// The energy of a spring network given as an index list: gathers, whose adjoints are scatters.
// The stiffness is passed by value, so its derivative is the request's result.
#include "harness.h"

struct Spring {
  int from, to;
  Real rest_length;
};

static Real energy(const Vector &positions, const std::vector<Spring> &springs,
                     Real stiffness) {
  Real total = 0;
  for (const Spring &spring : springs) {
    Real squared_length = 0;
    for (int axis = 0; axis < 3; axis++) {
      Real delta = positions[3 * spring.from + axis] - positions[3 * spring.to + axis];
      squared_length += delta * delta;
    }
    Real stretch = std::sqrt(squared_length) - spring.rest_length;
    total += Real(0.5) * stiffness * stretch * stretch;
  }
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int nodes = harness.size(200, 200'000);
  auto &positions = harness.parameter(3 * nodes, -1, 1);
  auto &stiffness = harness.parameter(1, 1, 2);
  // As in a mesh, each node is joined to a few others with nearby numbers.
  std::vector<Spring> springs(6 * nodes);
  for (size_t i = 0; i < springs.size(); i++) {
    int from = int(i / 6);
    springs[i] = {from, (from + 1 + harness.index(nodes / 20)) % nodes, harness.uniform(0.5, 1.5)};
  }
  return harness.run<energy>(positions, springs, stiffness);
}
