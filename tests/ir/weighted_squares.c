// The inputs stay as they were, so they are reloaded. The constant `w` has no accumulation. Only the
// reverse loop stores, so a store of a vector shows that it was vectorised.
// activity: dup,const,const
// at: "[$(seq -s, 37)]" "[$(seq -s, 2 38)]" 37
// tape: none
// count: 1 accumulate
// llvm: vector.body
// llvm: store <
double f(const double *x, const double *w, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += w[i] * x[i] * x[i];
  return sum;
}
