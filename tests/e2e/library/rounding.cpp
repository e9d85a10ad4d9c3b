// Under a strict model, values heed the rounding mode, and arithmetic raises flags.
// flags: -ffp-model=strict
#include "rows.hpp"

#include <fenv.h>

static double mixed(const Vector &x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); i++) sum += x[i] > 0 ? sqrt(x[i]) / (i + 1) : fma(x[i], x[0], -floor(x[1]));
  return fmax(sum, x[0]) * exp(x[1]) * (long double)x[2] + int(x[3]) * x[0] + ((x[3] * 3 + 0x1.8p52) - 0x1.8p52);
}

static double interval_width(int row, const double *x) {
  fesetround(FE_UPWARD);
  volatile double above = x[0] / x[1];
  fesetround(FE_DOWNWARD);
  volatile double below = x[0] / x[1];
  fesetround(FE_TONEAREST);
  feclearexcept(FE_ALL_EXCEPT);
  volatile double pole = x[0] / (x[1] - x[1]);
  ROW(above - below) ROW(above) ROW(below) ROW(fetestexcept(FE_DIVBYZERO) ? x[0] : x[1])
  return END;
}

int main() {
  const Vector x = {0.7, 1.3, -0.4, 2.1};
  CHECK_HESSIAN(mixed, x);
  check_rows<interval_width>("intervals", x);
}
