// What every random program may use. In C its numbers are plain, and in C++ they are dual.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// WIDE(f) is the version of a maths function for `wide`, and FUNCTION(f) is a `Unary` that points to it.
#ifdef __cplusplus
#include "dual.hpp"
typedef Dual<Dual<double>> real;
typedef real single, wide;
#define EXPORT extern "C"
#define WIDE(f) f
#define FUNCTION(f) +[](real a) { return f(a); }
#else
typedef double real;
typedef float single;
typedef long double wide;
#define EXPORT
#define WIDE(f) f##l
#define FUNCTION(f) f
static inline double plain(real a) { return a; }
#endif

#include "bits.h"

typedef real (*Unary)(real);

// Every array has at least n + 2 elements, and n + 2 <= LEN.
enum { LEN = 8 };

// A small natural number that depends on data, and does not jump at round values.
static inline long bucket(real a) { return fabs(a) < 1e3 ? (long)(fabs(plain(a)) * 3.7137 + 0.4193) : 0; }
