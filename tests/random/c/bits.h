// Tricks on the bits of a float. In C++ each is the arithmetic that it stands for.

#ifdef __cplusplus

inline real clear_sign(real a) { return fabs(a); }
inline real flip_sign(real a) { return -a; }
inline real times_sign(real a, real b) { return b < 0 ? -a : a; }
inline real blend(int first, real a, real b) { return first ? a : b; }
inline real halve(real a) { return 0.5 * a; }

#else

typedef unsigned long Bits;
static const Bits SIGN = 1ul << 63;

static inline Bits to_bits(real a) { Bits bits; memcpy(&bits, &a, sizeof a); return bits; }
static inline real from_bits(Bits bits) { return (union { Bits bits; real a; }){bits}.a; }

static inline real clear_sign(real a) { return from_bits(to_bits(a) & ~SIGN); }
static inline real flip_sign(real a) { return from_bits(to_bits(a) ^ SIGN); }
static inline real times_sign(real a, real b) { return from_bits(to_bits(a) ^ (to_bits(b) & SIGN)); }
static inline real blend(int first, real a, real b) {
  Bits mask = -(Bits)(first != 0);
  return from_bits((to_bits(a) & mask) | (to_bits(b) & ~mask));
}
// Needs a normal number.
static inline real halve(real a) { return from_bits(to_bits(a) - (1ul << 52)); }

#endif
