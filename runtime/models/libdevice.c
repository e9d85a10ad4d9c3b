// The functions of CUDA's libdevice that are no single operation of llgrad's.

#include "model.h"

#define PURE __attribute__((const, nothrow))
#define PI 3.14159265358979323846
#define HALF_ROOT_PI 0.88622692545275801365
#define ROOT_TWO 1.41421356237309504880

// The library's value, with the derivative of an expression, which may use that as `value`.
#define SLOPE(T, f, name, params, args, expression) \
  PURE T REAL(__nv_##name) params;                  \
  T MODEL(__nv_##name) params {                     \
    T value = REAL(__nv_##name) args;               \
    return llgrad_graft##f(value, expression);      \
  }

#define UNARY(T, f, name, expression) SLOPE(T, f, name, (T x), (x), expression)
#define BINARY(T, f, name, expression) SLOPE(T, f, name, (T x, T y), (x, y), expression)

#define ROUNDED(T, f, letter, mode)                                      \
  BINARY(T, f, letter##add_##mode, x + y)                                \
  BINARY(T, f, letter##sub_##mode, x - y)                                \
  BINARY(T, f, letter##mul_##mode, x * y)                                \
  BINARY(T, f, letter##div_##mode, x / y)                                \
  UNARY(T, f, letter##rcp_##mode, 1 / x)                                 \
  UNARY(T, f, letter##sqrt_##mode, __nv_sqrt##f(x))                      \
  SLOPE(T, f, fma##f##_##mode, (T x, T y, T z), (x, y, z), x * y + z)

#define LENGTH(T, f, name, params, args, length) \
  SLOPE(T, f, name##f, params, args, length) SLOPE(T, f, r##name##f, params, args, 1 / length)

#define FUNCTIONS(T, f, letter)                                                                                  \
  DECLARE_GRAFT(T, f, )                                                                                          \
  PURE T __nv_sin##f(T), __nv_cos##f(T), __nv_exp##f(T), __nv_erfc##f(T), __nv_sqrt##f(T), __nv_cbrt##f(T);      \
  PURE T __nv_trunc##f(T), __nv_copysign##f(T, T), __nv_hypot##f(T, T);                                          \
  UNARY(T, f, sinpi##f, __nv_sin##f((T)PI * x))                                                                  \
  UNARY(T, f, cospi##f, __nv_cos##f((T)PI * x))                                                                  \
  UNARY(T, f, rcbrt##f, 1 / __nv_cbrt##f(x))                                                                     \
  UNARY(T, f, normcdf##f, __nv_erfc##f(x * (T)(-1 / ROOT_TWO)) / 2)                                              \
  UNARY(T, f, erfcx##f, x * x * value - x * (T)(1 / HALF_ROOT_PI))                                               \
  UNARY(T, f, erfinv##f, x * (T)HALF_ROOT_PI * __nv_exp##f(value * value))                                       \
  UNARY(T, f, erfcinv##f, x * (T)-HALF_ROOT_PI * __nv_exp##f(value * value))                                     \
  UNARY(T, f, normcdfinv##f, x * (T)(2 * ROOT_TWO * HALF_ROOT_PI) * __nv_exp##f(value * value / 2))              \
  BINARY(T, f, rhypot##f, 1 / __nv_hypot##f(x, y))                                                               \
  LENGTH(T, f, norm3d, (T x, T y, T z), (x, y, z), __nv_hypot##f(__nv_hypot##f(x, y), z))                        \
  LENGTH(T, f, norm4d, (T x, T y, T z, T w), (x, y, z, w), __nv_hypot##f(__nv_hypot##f(x, y), __nv_hypot##f(z, w))) \
  ROUNDED(T, f, letter, rn) ROUNDED(T, f, letter, rz) ROUNDED(T, f, letter, ru) ROUNDED(T, f, letter, rd)        \
  void MODEL(__nv_sincos##f)(T x, T *sine, T *cosine) { *sine = __nv_sin##f(x), *cosine = __nv_cos##f(x); }      \
  void MODEL(__nv_sincospi##f)(T x, T *sine, T *cosine) {                                                        \
    *sine = MODEL(__nv_sinpi##f)(x), *cosine = MODEL(__nv_cospi##f)(x);                                          \
  }                                                                                                              \
  T MODEL(__nv_modf##f)(T x, T *whole) {                                                                         \
    *whole = __nv_trunc##f(x);                                                                                   \
    return llgrad_graft##f(__nv_copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x), x);                         \
  }                                                                                                              \
  T MODEL(__nv_frexp##f)(T x, int *power) { return __builtin_frexp##f(x, power); }

FUNCTIONS(float, f, f)
FUNCTIONS(double, , d)

PURE float __nv_rsqrtf(float), __nv_fast_sinf(float), __nv_fast_cosf(float);
UNARY(float, f, frsqrt_rn, __nv_rsqrtf(x))
UNARY(float, f, saturatef, x == value ? x : 0)
void MODEL(__nv_fast_sincosf)(float x, float *sine, float *cosine) { *sine = __nv_fast_sinf(x), *cosine = __nv_fast_cosf(x); }

#define NARROWS(mode) SLOPE(float, f, double2float_##mode, (double x), (x), x)
NARROWS(rn) NARROWS(rz) NARROWS(ru) NARROWS(rd)

// Those that only move bits, or that addresses are made of.
#define CASTS(name, From, To) To MODEL(__nv_##name)(From x) { return (union { From from; To to; }){x}.to; }
CASTS(float_as_int, float, int) CASTS(int_as_float, int, float)
CASTS(float_as_uint, float, unsigned) CASTS(uint_as_float, unsigned, float)
CASTS(double_as_longlong, double, long) CASTS(longlong_as_double, long, double)
int MODEL(__nv_double2loint)(double x) { return MODEL(__nv_double_as_longlong)(x); }
int MODEL(__nv_double2hiint)(double x) { return (unsigned long)MODEL(__nv_double_as_longlong)(x) >> 32; }
double MODEL(__nv_hiloint2double)(unsigned high, unsigned low) { return MODEL(__nv_longlong_as_double)((unsigned long)high << 32 | low); }

#define CHOOSES(prefix, T)                                           \
  T MODEL(__nv_##prefix##min)(T x, T y) { return x < y ? x : y; }    \
  T MODEL(__nv_##prefix##max)(T x, T y) { return x > y ? x : y; }
CHOOSES(, int) CHOOSES(u, unsigned) CHOOSES(ll, long) CHOOSES(ull, unsigned long)
