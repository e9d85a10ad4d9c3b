// Arguments that overlap, and what the caller's memory holds after a reverse call.
#include "core.hpp"

#include <llgrad.h>

enum { size = 40 };

static double update(double *out, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++) out[i] = sin(a[i]) * b[i] + 0.5 * out[i];
  return out[0] * out[n - 1];
}

// The three arguments start at these places in one buffer, and every element of it is an output.
static void overlapping(int out, int a, int b) {
  Vector start, seed;
  for (int i = 0; i < 3 * size; i++) start.push_back(cos(i)), seed.push_back(1 + 0.01 * i);
  auto run = [&](Vector &x) { return update(&x[out], &x[a], &x[b], size); };
  auto objective = [&](Vector x) {
    double sum = run(x);
    for (size_t i = 0; i < x.size(); i++) sum += seed[i] * x[i];
    return sum;
  };

  Vector x = start, dx = seed, left = start;
  run(left);
  llgrad_reverse(update, LLGRAD_DUP(&x[out], &dx[out]), LLGRAD_DUP(&x[a], &dx[a]), LLGRAD_DUP(&x[b], &dx[b]),
                 LLGRAD_CONST(int(size)));
  for (size_t i = 0; i < x.size(); i++) {
    CHECK(x[i], left[i]);
    CHECK(dx[i], difference(objective, start, i));
  }
}

static int calls;

static double powers(double *x, int *counter, int n) {
  calls++;
  for (int i = 0; i < n; i++) *x *= *x, ++*counter;
  return *x;
}

int main() {
  overlapping(0, size, 2 * size);
  overlapping(0, size, size);
  overlapping(0, 0, 0);
  overlapping(1, 0, 2);
  overlapping(0, 1, 3);

  double x = 1.1, dx = 0;
  int counter = 0;
  llgrad_reverse(powers, LLGRAD_DUP(&x, &dx), LLGRAD_CONST(&counter), LLGRAD_CONST(3));
  CHECK(dx, 8 * pow(1.1, 7));
  CHECK(x, pow(1.1, 8));
  CHECK(counter, 3);
  CHECK(calls, 1);
}
