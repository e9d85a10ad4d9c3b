/* Compares both derivatives of `f` with central differences. It calls `f` or a derivative 19 times. */
#include "../e2e/requests/check.h"

enum { N = 6 };

double f(const double *x, long n);
double __enzyme_fwddiff(void *, ...);
void __enzyme_autodiff(void *, ...);

int main(void) {
  double x[N] = {0.7, 1.3, -0.4, 2.1, 0.25, -1.6}, gradient[N] = {0};
  __enzyme_autodiff(f, x, gradient, (long)N);
  for (int i = 0; i < N; i++) {
    double direction[N] = {0}, step = 1e-5, middle = x[i];
    direction[i] = 1;
    CHECK(__enzyme_fwddiff(f, x, direction, (long)N), gradient[i]);
    x[i] = middle + step;
    double above = f(x, N);
    x[i] = middle - step;
    CHECK(gradient[i], (above - f(x, N)) / (2 * step));
    x[i] = middle;
  }
}
