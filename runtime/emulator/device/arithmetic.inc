// The arithmetic that libdevice is written in. What a GPU approximates is exact here.

#include <fenv.h>
#include <math.h>

#define CAST(type, value) __builtin_bit_cast(type, value)

// The types, by their letters in the names of intrinsics.
#define TYPE(letters) type_##letters
typedef float type_f;
typedef double type_d;
typedef int32_t type_i;
typedef uint32_t type_ui;
typedef int64_t type_ll;
typedef uint64_t type_ull;

// The parameters are volatile, which keeps the operation between the two changes of mode.
#define ROUNDED(mode, type, name, value, ...) \
  type emulated_##name(__VA_ARGS__) {         \
    if (mode == FE_TONEAREST) return value;   \
    fesetround(mode);                         \
    volatile type result = value;             \
    fesetround(FE_TONEAREST);                 \
    return result;                            \
  }
#define IN_EACH_MODE(type, name, suffix, ...)                \
  ROUNDED(FE_TONEAREST, type, name##_rn##suffix, __VA_ARGS__)  \
  ROUNDED(FE_TOWARDZERO, type, name##_rz##suffix, __VA_ARGS__) \
  ROUNDED(FE_DOWNWARD, type, name##_rm##suffix, __VA_ARGS__)   \
  ROUNDED(FE_UPWARD, type, name##_rp##suffix, __VA_ARGS__)

#define UNARY(type, name, value) \
  type emulated_##name(type a) { return value; }
#define BINARY(type, name, value) \
  type emulated_##name(type a, type b) { return value; }

#define FLOATS(type, suffix, libm)                                                                    \
  IN_EACH_MODE(type, add, suffix, a + b, volatile type a, volatile type b)                            \
  IN_EACH_MODE(type, mul, suffix, a * b, volatile type a, volatile type b)                            \
  IN_EACH_MODE(type, div, suffix, a / b, volatile type a, volatile type b)                            \
  IN_EACH_MODE(type, rcp, suffix, 1 / a, volatile type a)                                             \
  IN_EACH_MODE(type, sqrt, suffix, sqrt##libm(a), volatile type a)                                    \
  IN_EACH_MODE(type, fma, suffix, fma##libm(a, b, c), volatile type a, volatile type b, volatile type c) \
  UNARY(type, floor##suffix, floor##libm(a))                                                          \
  UNARY(type, ceil##suffix, ceil##libm(a))                                                            \
  UNARY(type, trunc##suffix, trunc##libm(a))                                                          \
  UNARY(type, round##suffix, rint##libm(a))                                                           \
  UNARY(type, saturate##suffix, a > 0 ? fmin##libm(a, 1) : 0)                                         \
  UNARY(type, rcp_approx##suffix, 1 / a)                                                              \
  UNARY(type, rsqrt_approx##suffix, 1 / sqrt(a))                                                      \
  BINARY(type, fmin##suffix, fmin##libm(a, b))                                                        \
  BINARY(type, fmax##suffix, fmax##libm(a, b))

FLOATS(float, _f, f)
FLOATS(double, _d, )
UNARY(float, fabs_f32, fabsf(a))
UNARY(double, fabs_f64, fabs(a))
UNARY(float, sqrt_f, sqrtf(a))
UNARY(float, sqrt_approx_f, sqrtf(a))
UNARY(float, sin_approx_f, sinf(a))
UNARY(float, cos_approx_f, cosf(a))
UNARY(float, lg2_approx_f, log2f(a))
UNARY(float, ex2_approx_f32, exp2f(a))
BINARY(float, div_approx_f, a / b)
BINARY(float, div_full, a / b)

// A float that is out of range becomes the nearest integer, and NaN becomes zero.
#define TO_INTEGER(from, to, mode, round, least, most)                                   \
  TYPE(to) emulated_##from##2##to##_##mode(TYPE(from) a) {                               \
    double whole = round(a);                                                             \
    return isnan(a) ? 0 : whole <= least ? least : whole >= (double)most ? most : (TYPE(to))whole; \
  }
#define CONVERSIONS(real, integer, ...)                  \
  TO_INTEGER(real, integer, rn, rint, __VA_ARGS__)       \
  TO_INTEGER(real, integer, rz, trunc, __VA_ARGS__)      \
  TO_INTEGER(real, integer, rm, floor, __VA_ARGS__)      \
  TO_INTEGER(real, integer, rp, ceil, __VA_ARGS__)       \
  IN_EACH_MODE(TYPE(real), integer##2##real, , a, volatile TYPE(integer) a)
#define INTEGERS(integer, ...) CONVERSIONS(f, integer, __VA_ARGS__) CONVERSIONS(d, integer, __VA_ARGS__)

INTEGERS(i, INT32_MIN, INT32_MAX)
INTEGERS(ui, 0, UINT32_MAX)
INTEGERS(ll, INT64_MIN, INT64_MAX)
INTEGERS(ull, 0, UINT64_MAX)
IN_EACH_MODE(float, d2f, , a, volatile double a)

uint32_t emulated_d2i_lo(double a) { return CAST(uint64_t, a); }
uint32_t emulated_d2i_hi(double a) { return CAST(uint64_t, a) >> 32; }
double emulated_lohi_i2d(uint32_t low, uint32_t high) { return CAST(double, (uint64_t)high << 32 | low); }

BINARY(int32_t, mulhi_i, (int64_t)a * b >> 32)
BINARY(uint32_t, mulhi_ui, (uint64_t)a * b >> 32)
BINARY(int64_t, mulhi_ll, (__int128)a * b >> 64)
BINARY(uint64_t, mulhi_ull, (unsigned __int128)a * b >> 64)
BINARY(int32_t, mul24_i, (int64_t)(_BitInt(24))a * (_BitInt(24))b)
BINARY(uint32_t, mul24_ui, (a & 0xffffff) * (b & 0xffffff))
uint32_t emulated_sad_i(int32_t a, int32_t b, uint32_t c) { return c + (a < b ? (uint32_t)b - a : (uint32_t)a - b); }
uint32_t emulated_sad_ui(uint32_t a, uint32_t b, uint32_t c) { return c + (a < b ? b - a : a - b); }

// Each four bits of `choices` pick one of eight bytes, or its sign.
uint32_t emulated_prmt(uint32_t low, uint32_t high, uint32_t choices) {
  uint32_t result = 0;
  for (int k = 0; k < 4; k++, choices >>= 4) {
    int8_t byte = ((uint64_t)high << 32 | low) >> (choices & 7) * 8;
    result |= (uint32_t)(uint8_t)(choices & 8 ? byte >> 7 : byte) << k * 8;
  }
  return result;
}
