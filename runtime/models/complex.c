// The complex functions of libm, and the compiler's complex product and quotient, at each width.

#define _GNU_SOURCE
#include "model.h"

#include <complex.h>
#include <math.h>

EACH_WIDTH(DECLARE_GRAFT)

#define T float
#define SUFFIX f
#define LETTER s
#include "complex.inc"

#define T double
#define SUFFIX
#define LETTER d
#include "complex.inc"

#define T long double
#define SUFFIX l
#define LETTER x
#include "complex.inc"

#define T __float128
#define SUFFIX f128
#define LETTER t
#include "complex.inc"
