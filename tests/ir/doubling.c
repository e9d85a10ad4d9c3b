// The partial is a constant, so the loop saves nothing.
// activity: active,const
// at: 1.5 10
// tape: none
double f(double x, long n) {
  for (long i = 0; i < n; i++) x = 2 * x;
  return x;
}
