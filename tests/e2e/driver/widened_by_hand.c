// error: cannot differentiate integer arithmetic on the bits of an active float
#include <llgrad.h>
#include <stdint.h>

static double widen(const float *x) {
  uint64_t bits = __builtin_bit_cast(uint32_t, *x * *x);
  return __builtin_bit_cast(double, ((bits >> 23) + 896) << 52 | (bits & 0x7fffff) << 29);
}

int main(void) {
  float x = 1.5, dx = 0;
  llgrad_reverse(widen, LLGRAD_DUP(&x, &dx));
  return dx != 3;
}
