// A binned Poisson likelihood, as in particle physics. A bin expects the sum of several samples.
// Each has a free normalisation and depends on a few of the systematics, and each bin has a scale
// of its own. bench/straight_line.py generates the same model without loops.
#include "harness.h"

constexpr int samples = 7;

// One systematic's effect on one sample in one bin.
struct Modifier {
  int systematic;
  Real size;
};

struct Yield {
  Real nominal;
  std::vector<Modifier> exponential, linear;
};

struct Bin {
  std::vector<Yield> yields;
  Real observed, simulated;
};

static Real shift(const std::vector<Modifier> &modifiers, const Real *systematics) {
  Real sum = 0;
  for (const Modifier &modifier : modifiers)
    sum += modifier.size * systematics[modifier.systematic];
  return sum;
}

static Real poisson(Real expected, Real observed) {
  return expected - observed * std::log(expected);
}

static Real negative_log_likelihood(const std::vector<Bin> &bins, const Real *norms,
                                    const Real *systematics, int systematic_count,
                                    const Real *scales) {
  Real total = 0;
  for (size_t b = 0; b < bins.size(); b++) {
    Real expected = 0;
    for (size_t s = 0; s < bins[b].yields.size(); s++) {
      const Yield &yield = bins[b].yields[s];
      expected += yield.nominal * norms[s] * std::exp(shift(yield.exponential, systematics)) *
                  (1 + shift(yield.linear, systematics));
    }
    total += poisson(scales[b] * expected, bins[b].observed);
    total += poisson(scales[b] * bins[b].simulated, bins[b].simulated);
  }
  for (int i = 0; i < systematic_count; i++)
    total += systematics[i] * systematics[i] / 2;
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int bin_count = harness.size(18, 900), systematic_count = harness.size(5, 93);
  auto &norms = harness.parameter(samples, 0.8, 1.2);
  auto &systematics = harness.parameter(systematic_count, -1, 1);
  auto &scales = harness.parameter(bin_count, 0.8, 1.2);
  auto modifiers = [&](int most) {
    std::vector<Modifier> some(1 + harness.index(most));
    for (Modifier &modifier : some)
      modifier = {harness.index(systematic_count), harness.uniform(-0.1, 0.1)};
    return some;
  };
  std::vector<Bin> bins(bin_count);
  for (Bin &bin : bins) {
    for (int s = 0; s < samples; s++)
      bin.yields.push_back({harness.uniform(1, 10), modifiers(5), modifiers(3)});
    bin.observed = Real(20 + harness.index(40));
    bin.simulated = harness.uniform(50, 200);
  }
  return harness.run<negative_log_likelihood>(bins, norms, systematics, systematic_count, scales);
}
