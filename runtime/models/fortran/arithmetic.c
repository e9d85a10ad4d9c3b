// Reductions, products and scalar functions of reals. Each has the library's value.
#include "descriptor.h"

#include <math.h>

DECLARE_GRAFT(float, f, s)
DECLARE_GRAFT(double, , d)

#define PURE __attribute__((pure, nothrow))

typedef enum { SUM, PRODUCT, EXTREME, NORM } Reduction;

// Some of an array's positions, evenly spaced.
typedef struct {
  int64_t first, step, count;
} Line;

// Those that a reduction along a dimension takes for its result at `position`.
INLINE Line along(const Array *array, int dimension, int64_t position) {
  int64_t step = 1, count = array->dim[dimension - 1].extent;
  for (int d = 0; d < dimension - 1; d++) step *= array->dim[d].extent;
  return (Line){position / step * step * count + position % step, step, count};
}

#define REALS(T, f, kind)                                                                                  \
  INLINE T at##kind(const Array *array, int64_t position) { return *(T *)element(array, position); }       \
                                                                                                           \
  /* Gives `value`, the library's result, its derivative. At a tie the first element wins. */              \
  INLINE T reduced##kind(T value, Reduction how, const Array *x, const Array *mask, Line line) {           \
    T slope = how == PRODUCT, unit = value ? value : 1;                                                    \
    for (int64_t k = line.count - 1; k >= 0; k--) {                                                        \
      if (!selects(mask, line.first + k * line.step)) continue;                                            \
      T term = at##kind(x, line.first + k * line.step);                                                    \
      if (how == SUM) slope += term;                                                                       \
      if (how == PRODUCT) slope *= term;                                                                   \
      if (how == EXTREME && term == value) slope = term;                                                   \
      if (how == NORM) slope += (term / unit) * (term / unit);                                             \
    }                                                                                                      \
    return llgrad_graft##f(value, how == NORM ? unit * sqrt##f(slope) : slope);                            \
  }                                                                                                        \
                                                                                                           \
  WHOLE(T, kind, SumReal##kind, SUM)                                                                       \
  WHOLE(T, kind, ProductReal##kind, PRODUCT)                                                               \
  WHOLE(T, kind, MaxvalReal##kind, EXTREME)                                                                \
  WHOLE(T, kind, MinvalReal##kind, EXTREME)                                                                \
                                                                                                           \
  PURE T REAL_RUNTIME(Norm2_##kind)(const Array *, SOURCE, int);                                           \
  T RUNTIME(Norm2_##kind)(const Array *x, SOURCE, int d) {                                                 \
    return reduced##kind(REAL_RUNTIME(Norm2_##kind)(x, file, line, d), NORM, x, NULL, (Line){0, 1, count(x)}); \
  }                                                                                                        \
                                                                                                           \
  INLINE T dot##kind(T value, const Array *x, Line row, const Array *y, int64_t first) {                   \
    T slope = 0;                                                                                           \
    for (int64_t k = 0; k < row.count; k++) slope += at##kind(x, row.first + k * row.step) * at##kind(y, first + k); \
    return llgrad_graft##f(value, slope);                                                                  \
  }                                                                                                        \
                                                                                                           \
  PURE T REAL_RUNTIME(DotProductReal##kind)(const Array *, const Array *, SOURCE);                         \
  T RUNTIME(DotProductReal##kind)(const Array *x, const Array *y, SOURCE) {                                \
    if (x->type != REAL##kind || y->type != REAL##kind)                                                    \
      llgrad_stop("Fortran's `dot_product` was given two types; convert one first");                       \
    return dot##kind(REAL_RUNTIME(DotProductReal##kind)(x, y, file, line), x, (Line){0, 1, count(x)}, y, 0); \
  }                                                                                                        \
                                                                                                           \
  MATMUL(T, kind, MatmulReal##kind##Real##kind, false)                                                     \
  MATMUL(T, kind, MatmulTransposeReal##kind##Real##kind, true)                                             \
                                                                                                           \
  SCALAR(T, f, ModReal##kind, (T x, T y, SOURCE), (x, y, file, line), x - y * round##f((x - value) / y))   \
  SCALAR(T, f, ModuloReal##kind, (T x, T y, SOURCE), (x, y, file, line), x - y * round##f((x - value) / y))

#define WHOLE(T, kind, name, how)                                                                      \
  PURE T REAL_RUNTIME(name)(const Array *, SOURCE, int, const Array *);                                \
  T RUNTIME(name)(const Array *x, SOURCE, int d, const Array *mask) {                                  \
    return reduced##kind(REAL_RUNTIME(name)(x, file, line, d, mask), how, x, mask, (Line){0, 1, count(x)}); \
  }

#define MATMUL(T, kind, name, transposed)                                             \
  void REAL_RUNTIME(name)(Array *, const Array *, const Array *, SOURCE);             \
  void RUNTIME(name)(Array *result, const Array *x, const Array *y, SOURCE) {         \
    Array foreign = {0};                                                              \
    REAL_RUNTIME(name)(&foreign, x, y, file, line);                                   \
    adopt(result, &foreign);                                                          \
    T *values = (T *)result->base;                                                    \
    int64_t inner = y->dim[0].extent, rows = x->rank == 2 ? x->dim[transposed].extent : 1; \
    for (int64_t k = 0, n = count(result); k < n; k++) {                              \
      Line row = transposed ? (Line){k % rows * inner, 1, inner} : (Line){k % rows, rows, inner}; \
      values[k] = dot##kind(values[k], x, row, y, k / rows * inner);                  \
    }                                                                                 \
  }

#define SCALAR(T, f, name, params, args, slope) \
  PURE T REAL_RUNTIME(name) params;             \
  T RUNTIME(name) params {                      \
    T value = REAL_RUNTIME(name) args;          \
    return llgrad_graft##f(value, slope);       \
  }

REALS(float, f, 4)
REALS(double, , 8)

INLINE void reduce_along(Array *result, Array *foreign, Reduction how, const Array *x, int d, const Array *mask) {
  adopt(result, foreign);
  if (x->type < FIRST_REAL || x->type > LAST_COMPLEX) return;
  double *doubles = (double *)result->base;
  float *floats = (float *)result->base;
  for (int64_t k = 0, n = count(result); k < n; k++) {
    if (x->type == REAL8) doubles[k] = reduced8(doubles[k], how, x, mask, along(x, d, k));
    else if (x->type == REAL4) floats[k] = reduced4(floats[k], how, x, mask, along(x, d, k));
    else llgrad_stop("Fortran's runtime reduced complex or unusual reals along a dimension; build with -O2");
  }
}

#define ALONG(name, how)                                                                \
  void REAL_RUNTIME(name)(Array *, const Array *, int, SOURCE, const Array *);          \
  void RUNTIME(name)(Array *result, const Array *x, int d, SOURCE, const Array *mask) { \
    Array values = {0};                                                                 \
    REAL_RUNTIME(name)(&values, x, d, file, line, mask);                                \
    reduce_along(result, &values, how, x, d, mask);                                     \
  }

ALONG(SumDim, SUM)
ALONG(ProductDim, PRODUCT)
ALONG(MaxvalDim, EXTREME)
ALONG(MinvalDim, EXTREME)

void REAL_RUNTIME(Norm2Dim)(Array *, const Array *, int, SOURCE);
void RUNTIME(Norm2Dim)(Array *result, const Array *x, int d, SOURCE) {
  Array values = {0};
  REAL_RUNTIME(Norm2Dim)(&values, x, d, file, line);
  reduce_along(result, &values, NORM, x, d, NULL);
}

// A complex number to an integer power.
PURE double _Complex REAL_RUNTIME(zpowi)(double _Complex, int);
double _Complex RUNTIME(zpowi)(double _Complex z, int power) {
  double _Complex value = REAL_RUNTIME(zpowi)(z, power);
  double x = __real__ z, y = __imag__ z, real = 1, imaginary = 0;
  if (power < 0) {
    double size = hypot(x, y);
    x = x / size / size, y = -y / size / size;
  }
  for (int64_t left = labs(power); left; left /= 2) {
    double old_real = real, old_x = x;
    if (left % 2) real = real * x - imaginary * y, imaginary = old_real * y + imaginary * x;
    x = x * x - y * y, y = 2 * old_x * y;
  }
  return __builtin_complex(llgrad_graft(__real__ value, real), llgrad_graft(__imag__ value, imaginary));
}

// The library ignores the last argument, which tells llgrad what is written.
void REAL_RUNTIME(RandomNumber)(const Array *, SOURCE, char *written);
void RUNTIME(RandomNumber)(const Array *harvest, SOURCE) {
  Array drawn;
  establish(&drawn, harvest, harvest);
  REAL_RUNTIME(RandomNumber)(&drawn, file, line, drawn.base);
  copy(harvest, &drawn);
  free(drawn.base);
}
