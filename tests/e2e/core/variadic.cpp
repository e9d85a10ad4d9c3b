// Floats that pass through `...`, in registers and beyond them.
#include "core.hpp"

#include <stdarg.h>

static double horner(int n, ...) {
  va_list list;
  va_start(list, n);
  double sum = 0;
  while (n--) sum = 0.5 * sum + va_arg(list, double);
  va_end(list);
  return sum;
}

static double few(const Vector &x) { return horner(2, x[0] * x[1], x[1]); }
static double many(const Vector &x) { return horner(10, x[0], 1., 2., 3., 4., 5., 6., 7., x[0] * x[1], x[1]); }

int main() {
  CHECK_GRADIENT(few, {1.3, 0.4});
  CHECK_GRADIENT(many, {1.3, 0.4});
}
