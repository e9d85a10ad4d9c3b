// The intrinsics that rearrange arrays. The library rearranges the elements' positions, and the
// model then fetches from those.
#include "descriptor.h"

// Numbers the elements of an array, if there is one: 1, 2, 3 and so on, times `sign`.
INLINE Array *numbered(Array *numbers, const Array *array, int sign) {
  numbers->base = NULL;
  if (!array) return NULL;
  require_intrinsic_type(array);
  establish(numbers, &(Array){.element_size = 8, .type = INTEGER8}, array);
  for (int64_t k = 0, n = count(array); k < n; k++) ((int64_t *)numbers->base)[k] = sign * (k + 1);
  return numbers;
}

// A positive number names an element of `source`, a negative one of `filler`, and zero is a blank.
INLINE void fetch(Array *result, Array *foreign, const Array *source, const Array *filler) {
  Array order;
  adopt(&order, foreign);
  establish(result, source, &order);
  for (int64_t k = 0, n = count(&order); k < n; k++) {
    int64_t number = ((int64_t *)order.base)[k];
    char *to = result->base + k * source->element_size;
    if (number > 0) move(to, element(source, number - 1), source);
    else if (filler) move(to, element(filler, -number - 1), source);
    else memset(to, source->type == CHARACTER ? ' ' : 0, source->element_size);
  }
  free(order.base);
}

#define LIST(...) __VA_ARGS__
// `params` follow the source, and `args` passes them on with `FILLER` for the one called `filler`.
#define REARRANGE(name, params, args, filler)                                        \
  void REAL_RUNTIME(name)(Array *, const Array *, LIST params);                      \
  void RUNTIME(name)(Array *result, const Array *source, LIST params) {              \
    Array order = {0}, sources, fillers, *FILLER = numbered(&fillers, filler, -1);   \
    (void)FILLER;                                                                    \
    REAL_RUNTIME(name)(&order, numbered(&sources, source, 1), LIST args);            \
    free(sources.base);                                                              \
    free(fillers.base);                                                              \
    fetch(result, &order, source, filler);                                           \
  }

REARRANGE(Transpose, (SOURCE), (file, line), NULL)
REARRANGE(Spread, (int d, int64_t copies, SOURCE), (d, copies, file, line), NULL)
REARRANGE(CshiftVector, (int64_t shift, SOURCE), (shift, file, line), NULL)
REARRANGE(Cshift, (const Array *shift, int d, SOURCE), (shift, d, file, line), NULL)
REARRANGE(EoshiftVector, (int64_t shift, const Array *edge, SOURCE), (shift, FILLER, file, line), edge)
REARRANGE(Eoshift, (const Array *shift, const Array *edge, int d, SOURCE), (shift, FILLER, d, file, line), edge)
REARRANGE(Pack, (const Array *mask, const Array *rest, SOURCE), (mask, FILLER, file, line), rest)
REARRANGE(Unpack, (const Array *mask, const Array *field, SOURCE), (mask, FILLER, file, line), field)
REARRANGE(Reshape, (const Array *shape, const Array *pad, const Array *axes, SOURCE), (shape, FILLER, axes, file, line), pad)

// Those whose results are integers, truths or text.
#define CONSTANT(name, params, args)                \
  void REAL_RUNTIME(name)(Array *, LIST params);    \
  void RUNTIME(name)(Array *result, LIST params) {  \
    Array foreign = {0};                            \
    REAL_RUNTIME(name)(&foreign, LIST args);        \
    adopt(result, &foreign);                        \
  }
#define LOCATE(name) \
  CONSTANT(name, (const Array *x, int kind, SOURCE, const Array *mask, bool back), (x, kind, file, line, mask, back))
#define LOCATE_ALONG(name)                                                                \
  CONSTANT(name, (const Array *x, int kind, int d, SOURCE, const Array *mask, bool back), \
           (x, kind, d, file, line, mask, back))

LOCATE(MaxlocReal4) LOCATE(MaxlocReal8) LOCATE(MaxlocInteger4) LOCATE_ALONG(MaxlocDim)
LOCATE(MinlocReal4) LOCATE(MinlocReal8) LOCATE(MinlocInteger4) LOCATE_ALONG(MinlocDim)
CONSTANT(AllDim, (const Array *x, int d, SOURCE), (x, d, file, line))
CONSTANT(AnyDim, (const Array *x, int d, SOURCE), (x, d, file, line))
CONSTANT(CountDim, (const Array *x, int d, int kind, SOURCE), (x, d, kind, file, line))
CONSTANT(Trim, (const Array *text, SOURCE), (text, file, line))
