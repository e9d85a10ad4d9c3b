// A plain function, with no request in it. Name it on the command line:
//
//     llgrad grad examples/rosenbrock.c rosenbrock '[-1.2, 1]' 2

double rosenbrock(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i + 1 < n; i++) {
    double valley = x[i + 1] - x[i] * x[i], offset = 1 - x[i];
    sum += 100 * valley * valley + offset * offset;
  }
  return sum;
}
