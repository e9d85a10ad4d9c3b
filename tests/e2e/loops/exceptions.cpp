// An exception within a loop, or after it, leaves no part of the gradient and leaks nothing.
#include "loops.hpp"

#include <malloc.h>

static double throws_within(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    if (x[i] < 0) throw i;
    sum += sin(x[i]);
  }
  return sum;
}

static double throws_after(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(x[i]);
  if (x[30] < 0) throw 30;
  return sum;
}

static double throws_among_checkpoints(double *x, int n) {
  std::vector<double> u(x, x + 9);
  for (int step = 0; step < 20 * n; step++) {
    llgrad_tape_budget(4096);
    if (x[step / 20] < 0) throw step;
    for (int i = 0; i < 9; i++) u[i] += 1e-3 * sin(u[(i + 1) % 9]);
  }
  return u[0];
}

template <Function f> static bool leaves_nothing() {
  Point x = start(), gradient = {};
  x[30] = -1;
  try {
    llgrad_reverse(f, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(40));
  } catch (int) {
    return gradient == Point{};
  }
  return false;
}

int main() {
  CHECK(leaves_nothing<throws_within>(), true);
  CHECK(leaves_nothing<throws_after>(), true);
  size_t in_use[2];
  for (size_t &bytes : in_use) {
    for (int round = 0; round < 20; round++) CHECK(leaves_nothing<throws_among_checkpoints>(), true);
    bytes = mallinfo2().uordblks;
  }
  CHECK(in_use[1], in_use[0]);
  CHECK_LOOPS(throws_among_checkpoints, 40);
}
