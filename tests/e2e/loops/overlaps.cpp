// Loops and copies whose arrays may overlap keep their order.
#include "loops.hpp"

// The count also says where the output lies: before the input, on it, within it or apart.
static double stencil(double *x, int n) {
  double *in = x + 3, *out = x + n;
  for (int i = 1; i < 12 + n % 5; i++) out[i] = 0.3 * in[i - 1] + 0.5 * in[i] + 0.2 * in[i + 1];
  return x[7];
}

static double downwards(double *x, int n) {
  double *in = x + 3, *out = x + n;
  for (int i = 12 + n % 5; i > 0; i--) out[i] = in[i] * in[i];
  return x[7];
}

// Each adjoint is read, cleared and added to, two to an iteration.
[[gnu::noinline]] static void scale_pairs(double *x, const double *factors, long pairs) {
  for (long i = 0; i < pairs; i++) {
    x[2 * i] = 0.3 * x[2 * i] * factors[2 * i] + 0.1;
    x[2 * i + 1] = 0.3 * x[2 * i + 1] * factors[2 * i + 1] + 0.1;
  }
}

static volatile long pairs = 10;

static double in_pairs(double *x, int n) {
  scale_pairs(x, x + n, pairs);
  return x[7];
}

// LLVM 22 drops a `memmove` after a `memset` of its target, though part of its source lies beyond.
static double cleared_then_moved(double *x, int) {
  memset(x, 0, 6 * sizeof *x);
  memmove(x, x + 2, 6 * sizeof *x);
  return x[4] * x[5];
}

int main() {
  for (int offset = 0; offset < 28; offset++) {
    CHECK_LOOPS(stencil, offset);
    CHECK_LOOPS(downwards, offset);
    CHECK_LOOPS(in_pairs, offset);
  }
  Point x = start(), before = x, gradient = {};
  double value;
  llgrad_reverse(cleared_then_moved, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(0),
                 LLGRAD_VALUE(&value));
  CHECK(value, before[6] * before[7]);
  CHECK(x[4], before[6]);
  for (int i = 0; i < 8; i++) CHECK(gradient[i], i < 6 ? 0 : before[13 - i]);
}
