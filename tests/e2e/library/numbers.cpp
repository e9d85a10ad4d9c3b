// The functions of libm that have models, at each width.
// flags: -fgnuc-version=4.9 -std=gnu++17 -w
#include "rows.hpp"

#include <complex.h>

// The library's functions, as C names them for a width.
#define TABLE(name, T, f)                                                                                   \
  static double name(int row, const double *x) {                                                            \
    T a = x[0], b = x[1], part;                                                                             \
    __complex__ T z = {a, b}, w = {(T)x[2], (T)x[3]};                                                       \
    auto mix = [](__complex__ T z) { return double(__real__ z + 0.375f * __imag__ z); };                  \
    int whole;                                                                                              \
    ROW(mix(z * w)) ROW(mix(z / w)) ROW(mix(w / z)) ROW(mix(cpow##f(z, w))) ROW(mix(csqrt##f(z)))           \
    ROW(mix(cexp##f(z))) ROW(mix(clog##f(z))) ROW(mix(clog10##f(z))) ROW(mix(cproj##f(z)))                  \
    ROW(mix(csin##f(z))) ROW(mix(ccos##f(z))) ROW(mix(ctan##f(z)))                                          \
    ROW(mix(csinh##f(z))) ROW(mix(ccosh##f(z))) ROW(mix(ctanh##f(z)))                                       \
    ROW(mix(casin##f(z))) ROW(mix(cacos##f(z))) ROW(mix(catan##f(z)))                                       \
    ROW(mix(casinh##f(z))) ROW(mix(cacosh##f(z))) ROW(mix(catanh##f(z))) ROW(cabs##f(z) * carg##f(w))       \
    ROW(modf##f(a * 3, &part) * b) ROW(frexp##f(a, &whole) * b) ROW(remquo##f(7 * a, b, &whole))            \
    ROW(scalbln##f(a, 3)) ROW(nextup##f(a)) ROW(fmaxmag##f(a, b)) ROW(fminimum_mag##f(a, b))                \
    ROW(fmaximum##f(a, b)) ROW(exp10##f(a) + erf##f(b)) ROW(j1##f(a) * llogb##f(9 * b))                     \
    ROW((part = lgamma##f##_r(a, &whole), part * whole)) ROW((part = lgamma##f(b), part * signgam))         \
    return END;                                                                                             \
  }

TABLE(floats, float, f)
TABLE(doubles, double, )
TABLE(long_doubles, long double, l)
TABLE(quads, __float128, f128)

static double others(int row, const double *x) {
  ROW(nexttoward(x[0], 5)) ROW(significand(x[0])) ROW(scalb(x[0], 3)) ROW(drem(x[3], x[1]))
  ROW(dmull(x[0], x[1])) ROW(dsqrtl(x[3])) ROW(sinf64(x[0])) ROW(cabsf64(__builtin_complex(x[0], x[1])))
  return END;
}

static double through_subnormal(double x) {
  int power;
  double fraction = frexp(x, &power);
  return ldexp(fraction, power);
}

// The slope at zero is what is left of a difference.
static double wide_slope_error(double x) { return exp2l(x) - M_LN2l * x; }

int main() {
  for (const Vector &x : {Vector{0.7, 1.3, -0.4, 2.1}, Vector{-1.7, -0.6, 0.9, 0.2}}) {
    each_row<doubles>("doubles", x, [&](auto f, const char *name) { check_hessian(f, x, name, __LINE__); });
    check_rows<doubles>("doubles", x);
    check_rows<floats, doubles>("floats", x, 1e-4);
    check_rows<long_doubles, doubles>("long doubles", x);
    check_rows<quads, doubles>("quads", x);
    check_rows<others>("others", x);
  }
  // Values alone.
  for (const Vector &x : {Vector{INFINITY, 0, 0, 1}, Vector{800, -INFINITY, 0, 0}, Vector{1e-310, 1e308, 1e308, 1e308}})
    check_rows<doubles>("doubles", x, INFINITY);
  CHECK(llgrad::gradient(through_subnormal, 1e-310), 1);
  CHECK(llgrad::derivative(wide_slope_error, 0.0) * 1e12, 0);
}
