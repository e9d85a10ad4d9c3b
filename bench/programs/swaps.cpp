// The squared mispricing of a book of swaps under a Nelson-Siegel curve with spreads by issuer.
#include "harness.h"

struct Swap {
  int issuer, payments;
  Real period, coupon, quote;
};

static Real discount(const Real *c, Real t) {
  Real x = t / c[3], e = std::exp(-x), level = (1 - e) / x;
  return std::exp(-t * (c[0] + c[1] * level + c[2] * (level - e)));
}

static Real mispricing(const std::vector<Swap> &book, const Real *curve, const Real *spreads) {
  Real sum = 0;
  for (const Swap &swap : book) {
    Real value = 0;
    for (int k = 1; k <= swap.payments; k++) {
      Real t = k * swap.period;
      value += swap.coupon * swap.period * discount(curve, t) * std::exp(-spreads[swap.issuer] * t);
    }
    Real error = value + discount(curve, swap.payments * swap.period) - swap.quote;
    sum += error * error;
  }
  return std::sqrt(sum / book.size());
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(20, 20000), issuers = harness.size(4, 200);
  auto &curve = harness.parameter(4, 0.01, 0.03);
  curve.value[3] += 2;
  auto &spreads = harness.parameter(issuers, 0, 0.02);
  std::vector<Swap> book(n);
  for (Swap &s : book)
    s = {harness.index(issuers), 2 + harness.index(58), Real(0.5), harness.uniform(0.01, 0.05),
         harness.uniform(0.9, 1.1)};
  return harness.run<mispricing>(book, curve, spreads);
}
