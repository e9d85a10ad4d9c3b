// error: a pointer and its shadow must point to the same type
#include <llgrad.h>

double product(const double *x) { return x[0] * x[1]; }

int main(void) {
  double x[2] = {2, 3};
  float dx[2] = {0, 0};
  llgrad_reverse(product, LLGRAD_DUP(x, dx));
}
