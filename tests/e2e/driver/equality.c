// Given the chance, LLVM's optimiser replaces `x` by 1.0 under this test, and its derivative is lost.

#include <assert.h>

double __enzyme_autodiff(void *, ...);

static double f(double x) {
  if (x == 1.0) return 3 * x;
  return x * x;
}

int main(void) {
  assert(__enzyme_autodiff((void *)f, 1.0) == 3);
  assert(__enzyme_autodiff((void *)f, 2.0) == 4);
}
