// The inputs stay as they were, so they are reloaded. Each version of the reverse loop accumulates
// for `x` alone. Only those loops store, so a store of a vector shows that they were vectorised.
// activity: dup,const,const
// at: "[$(seq -s, 37)]" "[$(seq -s, 2 38)]" 37
// tape: none
// count: 2 accumulate
// llvm: vector.body
// llvm: store <
double f(const double *x, const double *w, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += w[i] * x[i] * x[i];
  return sum;
}
