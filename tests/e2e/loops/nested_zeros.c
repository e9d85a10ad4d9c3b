// A product in which zero wins may belong to an inner derivative, and so to the outer one's primal.
#include "../requests/check.h"

#include <llgrad.h>

static double roots(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sqrt(x[i]);
  return sum;
}

static double scaled_slope(double y, const double *x, const double *direction, int n) {
  double slope;
  llgrad_forward(roots, LLGRAD_DUP(x, direction), LLGRAD_CONST(n), LLGRAD_TANGENT(&slope));
  return slope * y;
}

// It is recursive, so it stays a function, and the outer derivative passes nothing through it.
static double nested_roots(const double *x, int n) { return n ? sqrt(x[n - 1] + nested_roots(x, n - 1)) : 0; }

static double scaled_recursion(double y, const double *x, const double *direction, int n) {
  double slope;
  llgrad_forward(nested_roots, LLGRAD_DUP(x, direction), LLGRAD_CONST(n), LLGRAD_TANGENT(&slope));
  return slope * y;
}

int main(int count, char **words) {
  double x[] = {0, 1, 4}, direction[] = {0, 1, 1}, value, dy;
  llgrad_reverse(scaled_slope, LLGRAD_ACTIVE(2.0, &dy), LLGRAD_CONST(x), LLGRAD_CONST(direction), LLGRAD_CONST(count + 2),
                 LLGRAD_VALUE(&value));
  CHECK(value, 1.5);
  CHECK(dy, 0.75);
  llgrad_reverse(scaled_recursion, LLGRAD_ACTIVE(2.0, &dy), LLGRAD_CONST(x), LLGRAD_CONST(direction),
                 LLGRAD_CONST(count + 1));
  CHECK(dy, 0.5);
}
