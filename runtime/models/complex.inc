// Complex functions for the float type `T`. Each has the library's value and a formula's derivative.
// A formula may be off by a constant, and need not care for infinities.

#define JOIN(a, b) a##b
#define JOINED(a, b) JOIN(a, b)
#define F(name) JOINED(name, SUFFIX)
#define Z T _Complex
#define RE(z) __real__(z)
#define IM(z) __imag__(z)

static Z F(make)(T x, T y) { return __builtin_complex(x, y); }
static Z F(times_i)(Z z) { return F(make)(-IM(z), RE(z)); }
static Z F(over_i)(Z z) { return F(make)(IM(z), -RE(z)); }
static T F(modulus)(Z z) { return F(hypot)(RE(z), IM(z)); }
static T F(angle)(Z z) { return F(atan2)(IM(z), RE(z)); }
static Z F(polar)(T size, T angle) { return F(make)(size * F(cos)(angle), size * F(sin)(angle)); }

static Z F(product)(Z z, Z w) { return F(make)(RE(z) * RE(w) - IM(z) * IM(w), RE(z) * IM(w) + IM(z) * RE(w)); }

// Divides through by the greater part of `w`, whose square may be out of range.
static Z F(quotient)(Z z, Z w) {
  if (F(fabs)(RE(w)) < F(fabs)(IM(w))) z = F(over_i)(z), w = F(over_i)(w);
  T ratio = IM(w) / RE(w), size = RE(w) + IM(w) * ratio;
  return F(make)((RE(z) + IM(z) * ratio) / size, (IM(z) - RE(z) * ratio) / size);
}

static Z F(exponential)(Z z) { return F(polar)(F(exp)(RE(z)), IM(z)); }
static Z F(logarithm)(Z z) { return F(make)(F(log)(F(modulus)(z)), F(angle)(z)); }

static Z F(root)(Z z) {
  T x = RE(z), y = IM(z), root = F(sqrt)((F(modulus)(z) + F(fabs)(x)) / 2);
  T side = __builtin_signbit(y) ? -root : root;
  if (root == 0) return F(make)(root, y);
  return x >= 0 ? F(make)(root, y / (2 * root)) : F(make)(y / (2 * side), side);
}

static Z F(raised)(Z z, Z power) {
  if (z == 0 && (power == 1 || power == 2)) return power == 1 ? z : F(product)(z, z);
  Z log_z = F(logarithm)(z);
  T size = F(pow)(F(modulus)(z), RE(power)) * F(exp)(-IM(power) * IM(log_z));
  return F(polar)(size, RE(power) * IM(log_z) + (size > 0 ? IM(power) * RE(log_z) : 0));
}

static Z F(hyperbolic_sine)(Z z) { return F(make)(F(sinh)(RE(z)) * F(cos)(IM(z)), F(cosh)(RE(z)) * F(sin)(IM(z))); }
static Z F(hyperbolic_cosine)(Z z) { return F(make)(F(cosh)(RE(z)) * F(cos)(IM(z)), F(sinh)(RE(z)) * F(sin)(IM(z))); }

// These two are odd, and are taken on the right, where nothing overflows or cancels.
static Z F(hyperbolic_tangent)(Z z) {
  T sign = __builtin_signbit(RE(z)) ? -1 : 1;
  return F(quotient)(2 * sign, 1 + F(exponential)(-2 * sign * z));
}

static Z F(area_sine)(Z z) {
  T sign = __builtin_signbit(RE(z)) ? -1 : 1, x = sign * RE(z), y = sign * IM(z);
  Z hypotenuse = F(product)(F(root)(F(make)(1 - y, x)), F(root)(F(make)(1 + y, -x)));
  return sign * F(logarithm)(F(make)(x, y) + hypotenuse);
}

static Z F(area_tangent)(Z z) { return (T)0.5 * (F(logarithm)(1 + z) - F(logarithm)(F(make)(1 - RE(z), -IM(z)))); }

#define DEFINE_AS(name, params, args, formula)                                            \
  __attribute__((const, nothrow)) Z REAL(name) params;                                    \
  Z MODEL(name) params {                                                                  \
    Z value = REAL(name) args, slope = formula;                                           \
    return F(make)(F(llgrad_graft)(RE(value), RE(slope)), F(llgrad_graft)(IM(value), IM(slope))); \
  }
#define DEFINE(name, ...) DEFINE_AS(name, __VA_ARGS__)
#define UNARY(name, formula) DEFINE(F(name), (Z z), (z), formula)
#define OPERATOR(name, formula) \
  DEFINE(JOINED(JOINED(name, LETTER), c3), (T a, T b, T x, T y), (a, b, x, y), F(formula)(F(make)(a, b), F(make)(x, y)))
#define EXACT(name) JOINED(llgrad_model_, F(name))

OPERATOR(__mul, product)
OPERATOR(__div, quotient)
DEFINE(F(cpow), (Z z, Z power), (z, power), F(raised)(z, power))
UNARY(cexp, F(exponential)(z))
UNARY(clog, F(logarithm)(z))
UNARY(clog10, F(logarithm)(z) * (T)M_LOG10Ef128)
UNARY(csqrt, F(root)(z))
UNARY(csinh, F(hyperbolic_sine)(z))
UNARY(ccosh, F(hyperbolic_cosine)(z))
UNARY(ctanh, F(hyperbolic_tangent)(z))
UNARY(csin, F(over_i)(F(hyperbolic_sine)(F(times_i)(z))))
UNARY(ccos, F(hyperbolic_cosine)(F(times_i)(z)))
UNARY(ctan, F(over_i)(F(hyperbolic_tangent)(F(times_i)(z))))
UNARY(casinh, F(area_sine)(z))
UNARY(cacosh, (T)(__builtin_signbit(IM(z)) ? 1 : -1) * F(area_sine)(F(times_i)(z)))
UNARY(catanh, F(area_tangent)(z))
UNARY(casin, F(over_i)(F(area_sine)(F(times_i)(z))))
UNARY(cacos, F(times_i)(F(area_sine)(F(times_i)(z))))
UNARY(catan, F(over_i)(F(area_tangent)(F(times_i)(z))))
UNARY(cproj, __builtin_isinf(RE(z)) || __builtin_isinf(IM(z)) ? 0 : z)

T EXACT(cabs)(Z z) { return F(modulus)(z); }
T EXACT(carg)(Z z) { return F(angle)(z); }
T EXACT(creal)(Z z) { return RE(z); }
T EXACT(cimag)(Z z) { return IM(z); }
Z EXACT(conj)(Z z) { return F(make)(RE(z), -IM(z)); }

#undef T
#undef SUFFIX
#undef LETTER
