// stops: integer arithmetic changed the bits of an active float
#include "core.hpp"

#include <cstdint>
#include <cstring>

static volatile int one = 1;

static double scrambled(const Vector &x) {
  Vector y = x;
  for (int i = 0; i < one; i++) {
    uint64_t bits;
    memcpy(&bits, &y[i], 8);
    bits = bits / 3 * 3;
    memcpy(&y[i], &bits, 8);
  }
  return y[one - 1] * y[one];
}

int main() {
  auto [value, tangent] = llgrad::jvp(scrambled, Vector{1.3, 2.7}, Vector{1, 0});
  CHECK(tangent, 2.7);
}
