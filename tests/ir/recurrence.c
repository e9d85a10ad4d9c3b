// The partial of `tanh` is saved, so only the first iterations and the checkpointed steps call it.
// activity: active,const
// at: 0.8 7
// tape: used
// count: 2 tanh
#include <math.h>

double f(double x, long n) {
  for (long i = 0; i < n; i++) x = tanh(x);
  return x;
}
