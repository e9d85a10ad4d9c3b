// The partial of `tanh` is saved, so the reverse sweep calls no routine.
// activity: active,const
// at: 0.8 7
// tape: used
// count: 1 tanh
#include <math.h>

double f(double x, long n) {
  for (long i = 0; i < n; i++) x = tanh(x);
  return x;
}
