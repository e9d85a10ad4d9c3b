// Zero wins against each special factor and seed in a scalar loop that writes, and nothing else hides a NaN.
#include "../requests/check.h"

#include <llgrad.h>

enum { COUNT = 7 };
static const double special[COUNT] = {0, -0.0, 2, -3, INFINITY, -INFINITY, NAN};

static void multiply(const double *factors, double *x, long n, long stride) {
  for (long i = 0; i < n; i++) x[i * stride] *= factors[i];
}

static int is_product(double got, double a, double b) {
  return a == 0 || b == 0 ? got == 0 : isnan(a * b) ? isnan(got) : got == a * b;
}

int main(int stride, char **words) {
  for (int k = 0; k < COUNT; k++) {
    double x[COUNT], tangents[COUNT], adjoints[COUNT];
    for (int i = 0; i < COUNT; i++) x[i] = 1, tangents[i] = adjoints[i] = special[k];
    llgrad_forward(multiply, LLGRAD_CONST(special), LLGRAD_DUP(x, tangents), LLGRAD_CONST(6L + stride),
                   LLGRAD_CONST((long)stride));
    llgrad_reverse(multiply, LLGRAD_CONST(special), LLGRAD_DUP(x, adjoints), LLGRAD_CONST(6L + stride),
                   LLGRAD_CONST((long)stride));
    for (int i = 0; i < COUNT; i++) {
      CHECK(is_product(tangents[i], special[i], special[k]), 1);
      CHECK(is_product(adjoints[i], special[i], special[k]), 1);
    }
  }
}
