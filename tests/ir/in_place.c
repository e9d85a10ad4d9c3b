// The loop overwrites the values that its partials need.
// activity: dup,const
// at: '[0.5, 1.5, -2, 3]' 4 --output x='[1, 2, 3, 4]'
// tape: used
double f(double *x, long n) {
  for (long i = 0; i < n; i++) x[i] *= x[i];
  return x[0];
}
