// Each term is reversed as soon as it is computed, so its partial is neither saved nor computed again.
// The loop has two versions: one for an ordinary seed, and one with guards.
// activity: dup,const
// at: "[0.3,-0.8,1.1]" 3
// tape: none
// count: 2 tanh
#include <math.h>

double f(const double *x, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += tanh(x[i]);
  return sum;
}
