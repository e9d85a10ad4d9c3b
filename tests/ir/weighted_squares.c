// The sweeps are fused, and run in lanes although the sum is added in order. The wide loop and the
// narrow one each accumulate for `x` alone.
// activity: dup,const,const
// at: "[$(seq -s, 37)]" "[$(seq -s, 2 38)]" 37
// tape: none
// count: 2 accumulate
// llvm: store <
double f(const double *x, const double *w, long n) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += w[i] * x[i] * x[i];
  return sum;
}
