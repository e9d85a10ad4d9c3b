// What every random program may use. In C its numbers are plain, and in C++ they are dual.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#include "dual.hpp"
typedef Dual<Dual<double>> real;
typedef real single;
#define EXPORT extern "C"
#else
typedef double real;
typedef float single;
#define EXPORT
static inline double plain(real a) { return a; }
#endif

// Every array has at least n + 2 elements, and n + 2 <= LEN.
enum { LEN = 8 };

// A small natural number that depends on data, and does not jump at round values.
static inline long bucket(real a) { return fabs(a) < 1e3 ? (long)(fabs(plain(a)) * 3.7137 + 0.4193) : 0; }
