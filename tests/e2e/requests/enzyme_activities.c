// Default activities, the markers, and the promotions that `...` makes.
#include "check.h"

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;
extern int enzyme_primal_return, enzyme_runtime_activity, enzyme_strong_zero;
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

typedef struct { double value, derivative; } Pair;
Pair __enzyme_autodiff_pair(void *, ...);
Pair __enzyme_fwddiff_pair(void *, ...);

static double product(double x, double y) { return x * y; }

static double squares(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += x[i] * x[i];
  return sum;
}

static void cube(const double *x, double *y) { *y = *x * *x * *x; }

static float narrow(float x, short k, char c, _Bool twice) { return (twice ? 2 : 1) * k * c * x * x; }

int main(void) {
  CHECK(__enzyme_autodiff(product, 2.0, 3.0), 3);
  CHECK(__enzyme_autodiff(product, enzyme_const, 2.0, enzyme_out, 3.0), 2);
  CHECK(__enzyme_fwddiff(product, 2.0, 1.0, 3.0, 10.0), 23);
  CHECK(__enzyme_fwddiff(product, enzyme_strong_zero, &enzyme_const, 2.0, 3.0, 1.0), 2);

  double x[2] = {1, 2}, dx[2] = {10, 0};
  __enzyme_autodiff(squares, enzyme_runtime_activity, x, dx, 2);
  CHECK(dx[0], 12);
  CHECK(dx[1], 4);

  double y, seed = 2, gradient = 0;
  __enzyme_autodiff(cube, enzyme_dup, &x[1], &gradient, enzyme_dupnoneed, &y, &seed);
  CHECK(gradient, 24);

  CHECK(__enzyme_autodiff(narrow, 1.5f, (short)2, (char)3, (_Bool)1), 36);

  Pair reverse = __enzyme_autodiff_pair(product, enzyme_primal_return, 2.0, enzyme_const, 3.0);
  CHECK(reverse.value, 6);
  CHECK(reverse.derivative, 3);
  Pair forward = __enzyme_fwddiff_pair(product, enzyme_primal_return, 2.0, 0.0, 3.0, 1.0);
  CHECK(forward.value, 6);
  CHECK(forward.derivative, 2);
}
