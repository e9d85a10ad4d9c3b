// Random numbers that are the same with every library, and in either precision up to rounding.
#pragma once

#include "variant.h"

#include <cmath>
#include <cstdint>

namespace bench {

class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  Real uniform(double low, double high) { return Real(std::fma(high - low, unit(), low)); }

  // Box-Muller.
  Real normal() {
    double radius = std::sqrt(-2 * std::log(1 - unit()));
    return Real(radius * std::cos(2 * M_PI * unit()));
  }

  int index(int count) { return int(count * unit()); }

  Vector data(int count, double low, double high) {
    Vector values(count);
    for (Real &value : values)
      value = uniform(low, high);
    return values;
  }

private:
  uint64_t state;

  // SplitMix64.
  double unit() {
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return double((z ^ (z >> 31)) >> 11) * 0x1p-53;
  }
};

} // namespace bench
