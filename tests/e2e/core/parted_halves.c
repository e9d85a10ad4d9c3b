/* The high half of a double is cut off in a branch, and its low half after that, as for a Rust enum. */
#include "../requests/check.h"

#include <llgrad.h>
#include <stdint.h>
#include <string.h>

static volatile int one = 1;

static double rejoined(const double *x, int side) {
  uint64_t whole, high;
  if (side) {
    memcpy(&whole, x, 8);
    high = whole >> 32;
    one = 1;
  } else {
    double root = sqrt(x[1]);
    memcpy(&whole, &root, 8);
    high = one;
  }
  if (!one) return x[1];
  uint64_t bits = high << 32 | (whole & 0xffffffff);
  double y;
  memcpy(&y, &bits, 8);
  return sin(y);
}

int main(void) {
  double x[2] = {0.7, 2}, dx[2] = {0};
  llgrad_reverse(rejoined, LLGRAD_DUP(x, dx), LLGRAD_CONST(one));
  CHECK(dx[0] == cos(0.7), 1);
}
