// The derivative of lgamma of order n + 1: by recurrence up to x >= 20 + n, then Stirling's series.
REAL POLYGAMMA(int n, REAL x) {
  static const REAL bernoulli[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                          5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};
  if (!(x > -1e15) || (x <= 0 && x == LIBM(floor)(x))) return __builtin_nan("");
  if (n == 0 && x < 0) return POLYGAMMA(0, 1 - x) - 3.14159265358979323846 / LIBM(tan)(3.14159265358979323846 * (x - LIBM(round)(x)));
  REAL sum = 0, factorial = 1;
  for (int k = 2; k <= n; k++) factorial *= k;
  for (; x < 20 + n; x++) sum += factorial * LIBM(powi)(x, -n - 1);
  REAL power = LIBM(powi)(x, -n);
  sum += (n ? factorial / n * power : -LIBM(log)(x)) + factorial * power / (2 * x);
  REAL term = factorial * (n + 1) / 2 * power / (x * x);
  for (int k = 1; k <= 8; k++) {
    sum += bernoulli[k - 1] * term;
    term *= (2 * k + n) * (2 * k + n + (REAL)1) / ((2 * k + 1) * (2 * k + 2) * x * x);
  }
  return n % 2 ? sum : -sum;
}
