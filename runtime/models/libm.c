// The real functions of libm that are no single operation of llgrad's.

#define _GNU_SOURCE
#include "model.h"

#include <limits.h>
#include <math.h>

EACH_WIDTH(DECLARE_GRAFT)

// Those that give a second result through a pointer.
#define SECOND_RESULTS(T, f, c)                                                                          \
  void MODEL(sincos##f)(T x, T *sine, T *cosine) {                                                       \
    *sine = sin##f(x);                                                                                   \
    *cosine = cos##f(x);                                                                                 \
  }                                                                                                      \
  T MODEL(modf##f)(T x, T *whole) {                                                                      \
    *whole = trunc##f(x);                                                                                \
    return llgrad_graft##f(copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x), x);                      \
  }                                                                                                      \
  T MODEL(frexp##f)(T x, int *power) { return __builtin_frexp##f(x, power); }                            \
  T MODEL(lgamma##f##_r)(T x, int *sign) {                                                               \
    T below = floor##f(x);                                                                               \
    *sign = (x == 0 ? __builtin_signbit(x) : x < 0 && x != below && fmod##f(below, 2) != 0) ? -1 : 1;    \
    return lgamma##f(x);                                                                                 \
  }                                                                                                      \
  __typeof__(remquo##f) REAL(remquo##f);                                                                 \
  T MODEL(remquo##f)(T x, T y, int *quotient) {                                                          \
    return llgrad_graft##f(REAL(remquo##f)(x, y, quotient), remainder##f(x, y));                         \
  }

EACH_WIDTH(SECOND_RESULTS)

// The library's value, with the derivative of an expression.
#define SLOPE(T, f, name, params, args, expression) \
  DECLARE_REAL(name);                               \
  T MODEL(name) params {                            \
    T value = REAL(name) args;                      \
    return llgrad_graft##f(value, expression);      \
  }

#define CHOICE(T, f, name) SLOPE(T, f, name##f, (T x, T y), (x, y), value == x ? x : y)

#define VARIANTS(T, f, c)                                                                              \
  SLOPE(T, f, nextup##f, (T x), (x), x)                                                                \
  SLOPE(T, f, nextdown##f, (T x), (x), x)                                                              \
  CHOICE(T, f, fmaximum) CHOICE(T, f, fmaximum_num) CHOICE(T, f, fminimum) CHOICE(T, f, fminimum_num)  \
  CHOICE(T, f, fmaxmag) CHOICE(T, f, fmaximum_mag) CHOICE(T, f, fmaximum_mag_num)                      \
  CHOICE(T, f, fminmag) CHOICE(T, f, fminimum_mag) CHOICE(T, f, fminimum_mag_num)                      \
  T MODEL(scalbln##f)(T x, long power) {                                                               \
    return ldexp##f(x, power < INT_MIN ? INT_MIN : power > INT_MAX ? INT_MAX : power);                 \
  }

EACH_WIDTH(VARIANTS)

#define OLDER_VARIANTS(T, f)                                                      \
  SLOPE(T, f, nexttoward##f, (T x, long double y), (x, y), x)                     \
  SLOPE(T, f, scalb##f, (T x, T power), (x, power), x * exp2##f(trunc##f(power))) \
  SLOPE(T, f, significand##f, (T x), (x), 2 * __builtin_frexp##f(x, &(int){0}))

OLDER_VARIANTS(float, f)
OLDER_VARIANTS(double, )
OLDER_VARIANTS(long double, l)

// Those that round once, to a narrower type than that of their arguments.
#define NARROWING(T, f, to, Wide, from)                                     \
  SLOPE(T, f, to##add##from, (Wide x, Wide y), (x, y), x + y)               \
  SLOPE(T, f, to##sub##from, (Wide x, Wide y), (x, y), x - y)               \
  SLOPE(T, f, to##mul##from, (Wide x, Wide y), (x, y), x * y)               \
  SLOPE(T, f, to##div##from, (Wide x, Wide y), (x, y), x / y)               \
  SLOPE(T, f, to##sqrt##from, (Wide x), (x), sqrt##from(x))                 \
  SLOPE(T, f, to##fma##from, (Wide x, Wide y, Wide z), (x, y, z), x * y + z)

NARROWING(float, f, f, double, )
NARROWING(float, f, f, long double, l)
NARROWING(double, , d, long double, l)
