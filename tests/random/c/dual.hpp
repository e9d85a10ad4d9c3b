// Dual numbers, which nest. They can be copied as bytes, and all zero bytes are the constant 0.

inline double plain(double a) { return a; }

template <class T> struct Dual {
  T v, d;

  Dual() = default;
  Dual(double constant) : v(constant), d(0) {}
  Dual(T value, T tangent) : v(value), d(tangent) {}

  friend double plain(Dual a) { return plain(a.v); }
  friend bool operator<(Dual a, Dual b) { return a.v < b.v; }
  friend bool operator>(Dual a, Dual b) { return b < a; }

  friend Dual operator-(Dual a) { return {-a.v, -a.d}; }
  friend Dual operator+(Dual a, Dual b) { return {a.v + b.v, a.d + b.d}; }
  friend Dual operator-(Dual a, Dual b) { return a + -b; }
  friend Dual operator*(Dual a, Dual b) { return {a.v * b.v, a.d * b.v + a.v * b.d}; }
  friend Dual operator/(Dual a, Dual b) { return {a.v / b.v, (a.d - a.v / b.v * b.d) / b.v}; }
  void operator+=(Dual b) { *this = *this + b; }
  void operator-=(Dual b) { *this = *this - b; }
  void operator*=(Dual b) { *this = *this * b; }

#define RULE(f, slope) \
  friend Dual f(Dual a) { return {f(a.v), (slope) * a.d}; }
  RULE(sin, cos(a.v))
  RULE(cos, -sin(a.v))
  RULE(tan, 1 + tan(a.v) * tan(a.v))
  RULE(asin, 1 / sqrt(1 - a.v * a.v))
  RULE(atan, 1 / (1 + a.v * a.v))
  RULE(sinh, cosh(a.v))
  RULE(cosh, sinh(a.v))
  RULE(tanh, 1 - tanh(a.v) * tanh(a.v))
  RULE(asinh, 1 / sqrt(1 + a.v * a.v))
  RULE(exp, exp(a.v))
  RULE(exp2, M_LN2 * exp2(a.v))
  RULE(expm1, exp(a.v))
  RULE(log, 1 / a.v)
  RULE(log1p, 1 / (1 + a.v))
  RULE(sqrt, 0.5 / sqrt(a.v))
  RULE(cbrt, cbrt(a.v) / (3 * a.v))
  RULE(erf, M_2_SQRTPI * exp(-a.v * a.v))
  RULE(floor, 0)
#undef RULE

  friend Dual fabs(Dual a) { return a < 0 ? -a : a; }
  friend Dual fmin(Dual a, Dual b) { return a < b ? a : b; }
  friend Dual fmax(Dual a, Dual b) { return a < b ? b : a; }
  friend Dual copysign(Dual a, Dual b) { return b < 0 ? -fabs(a) : fabs(a); }
  friend Dual fma(Dual a, Dual b, Dual c) { return a * b + c; }
  friend Dual hypot(Dual a, Dual b) { return sqrt(a * a + b * b); }
  // These two need a positive base, and a positive second operand.
  friend Dual pow(Dual a, Dual b) { return exp(b * log(a)); }
  friend Dual atan2(Dual a, Dual b) { return atan(a / b); }
};
