/* Each level of the reverse reads an adjoint that the level before it has added to. */
#include "../requests/check.h"

#include <llgrad.h>

static volatile long one = 1;
static volatile int two = 2;

static __attribute__((noinline)) void compound(double *y, int depth) {
  if (depth > 0) compound(y, depth - 1);
  long k = one;
  y[1] += y[k] * y[k];
}

static double thrice(double *y) {
  compound(y, two);
  return y[1];
}

int main(void) {
  double y[2] = {0, 1}, dy[2] = {0};
  llgrad_reverse(thrice, LLGRAD_DUP(y, dy));
  CHECK(y[1], 42);
  CHECK(dy[1], 3 * 5 * 13);
}
