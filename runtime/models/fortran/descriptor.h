// The descriptors through which flang passes arrays to its runtime, laid out as in `ISO_Fortran_binding.h`.
#pragma once

#include "../model.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define RUNTIME(name) MODEL(_FortranA##name)
#define REAL_RUNTIME(name) REAL(_FortranA##name)
// The place of the call, for the runtime's messages.
#define SOURCE const char *file, int line
// Inlined, most of what a descriptor says is constant.
#define INLINE static inline __attribute__((always_inline, unused))

enum { INTEGER8 = 10, REAL4 = 27, REAL8 = 28, FIRST_REAL = 25, LAST_COMPLEX = 38, CHARACTER = 40, DERIVED = 42 };
enum { ALLOCATABLE = 2, HAS_ADDENDUM = 1 };

// A caller's descriptor has only as many dimensions as its rank.
typedef struct {
  char *base;
  int64_t element_size;
  int version;
  uint8_t rank, type, attribute, extra;
  struct {
    int64_t lower, extent, stride;
  } dim[15];
} Array;

_Noreturn void llgrad_stop(const char *message);

INLINE void require_intrinsic_type(const Array *array) {
  if (array->type == DERIVED || array->extra & HAS_ADDENDUM)
    llgrad_stop("Fortran's runtime was given a derived type; work on its components");
}

INLINE int64_t count(const Array *array) {
  int64_t count = 1;
  for (int d = 0; d < array->rank; d++) count *= array->dim[d].extent;
  return count;
}

// The element at a position in Fortran's order. A scalar is at every position.
INLINE char *element(const Array *array, int64_t position) {
  char *address = array->base;
  for (int d = 0; d < array->rank; d++) {
    int64_t extent = array->dim[d].extent;
    address += (d + 1 < array->rank ? position % extent : position) * array->dim[d].stride;
    position /= extent;
  }
  return address;
}

// Whether a mask, if there is one, selects a position.
INLINE bool selects(const Array *mask, int64_t position) { return !mask || *element(mask, position); }

// Allocates an array whose extents are set.
INLINE void allocate(Array *array) {
  int64_t size = array->element_size;
  for (int d = 0; d < array->rank; d++) {
    array->dim[d].stride = size;
    size *= array->dim[d].extent;
  }
  array->base = malloc(size ? size : 1);
  if (!array->base) abort();
}

INLINE void take_bounds(Array *array, const Array *from) {
  for (int d = 0; d < array->rank; d++) {
    array->dim[d].lower = from->dim[d].lower;
    array->dim[d].extent = from->dim[d].extent;
  }
}

// Makes a new array with the elements' type of one and the bounds of another.
INLINE void establish(Array *array, const Array *type, const Array *shape) {
  array->element_size = type->element_size;
  array->version = shape->version;
  array->rank = shape->rank;
  array->type = type->type;
  array->attribute = ALLOCATABLE;
  array->extra = 0;
  take_bounds(array, shape);
  allocate(array);
}

INLINE void move(char *to, const char *from, const Array *type) {
  switch (type->type) {
  case REAL8: *(double *)to = *(const double *)from; break;
  case REAL4: *(float *)to = *(const float *)from; break;
  default: memmove(to, from, type->element_size);
  }
}

INLINE void copy(const Array *to, const Array *from) {
  for (int64_t k = 0, n = count(to); k < n; k++) move(element(to, k), element(from, k), to);
}

// Replaces an array that the library made by one whose address llgrad can follow.
INLINE void adopt(Array *array, Array *foreign) {
  establish(array, foreign, foreign);
  memcpy(array->base, foreign->base, count(foreign) * foreign->element_size);
  free(foreign->base);
}
