// Only the winning iteration is reversed, so no comparison is saved and one element gets an adjoint.
// activity: dup,const
// at: "[0.9,-0.4,1.1,0.6]" 4
// tape: none
// count: 1 accumulate
double f(const double *x, long n) {
  double least = 100;
  for (long i = 0; i < n; i++)
    if (x[i] * x[i] < least) least = x[i] * x[i];
  return least * least;
}
