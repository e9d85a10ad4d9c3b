// The gradient of a function from another of the project's targets.

#include <array>
#include <cstdio>

#include <llgrad.hpp>

#include "flight.h"

int main() {
  std::array<double, 2> launch = {20, 0.5}, gradient;
  double value = llgrad::value_and_gradient([](const auto &p) { return range(p[0], p[1]); }, launch, gradient);
  std::printf("range %.6f\nd/d speed %.6f\nd/d angle %.6f\n", value, gradient[0], gradient[1]);
}
