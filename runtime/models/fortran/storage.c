// Allocation, assignment and array constructors, for arrays of intrinsic types.
#include "descriptor.h"

void RUNTIME(AllocatableSetBounds)(Array *array, int d, int64_t lower, int64_t upper) {
  array->dim[d].lower = upper < lower ? 1 : lower;
  array->dim[d].extent = upper < lower ? 0 : upper - lower + 1;
}

void RUNTIME(AllocatableApplyMold)(Array *array, const Array *mold, int rank) {
  require_intrinsic_type(array);
  array->element_size = mold->element_size;
  if (mold->rank) take_bounds(array, mold);
}

enum { NOT_ALLOCATED = 11, ALREADY_ALLOCATED = 12 };

INLINE int failure(int status, bool has_status, const Array *message) {
  if (!has_status || message) llgrad_stop("Fortran's runtime found an array allocated twice, or not at all");
  return status;
}

int RUNTIME(AllocatableAllocate)(Array *array, void *stream, bool has_status, const Array *message, SOURCE, void *copier) {
  require_intrinsic_type(array);
  if (array->base) return failure(ALREADY_ALLOCATED, has_status, message);
  allocate(array);
  return 0;
}

int RUNTIME(AllocatableAllocateSource)(Array *array, const Array *source, bool has_status, const Array *message, SOURCE) {
  int status = RUNTIME(AllocatableAllocate)(array, NULL, has_status, message, file, line, NULL);
  if (!status) copy(array, source);
  return status;
}

int RUNTIME(AllocatableDeallocate)(Array *array, bool has_status, const Array *message, SOURCE) {
  require_intrinsic_type(array);
  if (!array->base) return failure(NOT_ALLOCATED, has_status, message);
  free(array->base);
  array->base = NULL;
  return 0;
}

int RUNTIME(MoveAlloc)(Array *to, Array *from, const void *type, bool has_status, const Array *message, SOURCE) {
  require_intrinsic_type(to);
  if (to->base == from->base) return 0;
  free(to->base);
  to->base = from->base;
  to->element_size = from->element_size;
  for (int d = 0; d < to->rank; d++) to->dim[d] = from->dim[d];
  from->base = NULL;
  return 0;
}

INLINE bool conforms(const Array *to, const Array *from) {
  bool same = true;
  for (int d = 0; d < from->rank; d++) same &= to->dim[d].extent == from->dim[d].extent;
  return same;
}

// Text is cut, or padded with blanks.
INLINE void assign_text(const Array *to, const Array *from) {
  int64_t length = to->element_size < from->element_size ? to->element_size : from->element_size;
  for (int64_t k = 0, n = count(to); k < n; k++) {
    memcpy(element(to, k), element(from, k), length);
    memset(element(to, k) + length, ' ', to->element_size - length);
  }
}

// The two sides may overlap, so the values pass through a third array.
void RUNTIME(Assign)(Array *to, const Array *from, SOURCE) {
  require_intrinsic_type(to);
  Array values;
  establish(&values, from, from);
  copy(&values, from);
  if (to->attribute == ALLOCATABLE && !(to->base && conforms(to, &values) && to->element_size == values.element_size)) {
    free(to->base);
    to->element_size = values.element_size;
    if (values.rank) {
      // It has this rank already. Said so, LLVM unrolls the loops below, and sees that they change no rank.
      to->rank = values.rank;
      take_bounds(to, &values);
    }
    allocate(to);
  }
  if (!conforms(to, &values)) llgrad_stop("Fortran's runtime was given arrays of different shapes to assign");
  if (to->type == CHARACTER) assign_text(to, &values);
  else copy(to, &values);
  free(values.base);
}

void RUNTIME(AssignTemporary)(Array *to, const Array *from, SOURCE) { RUNTIME(Assign)(to, from, file, line); }

// A section that is passed to a procedure which needs it contiguous.
void RUNTIME(CopyInAssign)(Array *packed, const Array *section, SOURCE) {
  require_intrinsic_type(section);
  establish(packed, section, section);
  copy(packed, section);
}

void RUNTIME(CopyOutAssign)(Array *section, Array *packed, SOURCE) {
  if (section) copy(section, packed);
  free(packed->base);
  packed->base = NULL;
}

bool RUNTIME(IsContiguous)(const Array *array) {
  int64_t size = array->element_size;
  bool contiguous = true;
  for (int d = 0; d < array->rank; d++) {
    contiguous &= array->dim[d].extent == 1 || array->dim[d].stride == size;
    size *= array->dim[d].extent;
  }
  return contiguous || size == 0;
}

// The caller gives room for this, and does not look into it.
typedef struct {
  Array *vector;
  int64_t length, room;
} Constructor;

void RUNTIME(InitArrayConstructorVector)(Constructor *state, Array *vector, bool takes_length, SOURCE) {
  require_intrinsic_type(vector);
  if (takes_length) llgrad_stop("Fortran's runtime was given text of unknown length for an array; state its type");
  *state = (Constructor){vector, 0, vector->base ? vector->dim[0].extent : 0};
}

// Makes room for more elements, and gives the position of the first.
INLINE int64_t extend(Constructor *state, int64_t more) {
  Array *vector = state->vector;
  int64_t start = state->length;
  state->length += more;
  if (!vector->base || state->length > state->room) {
    char *old = vector->base;
    vector->dim[0].lower = 1;
    vector->dim[0].extent = state->room = 2 * state->length;
    allocate(vector);
    for (int64_t k = 0; k < start; k++) move(element(vector, k), old + k * vector->element_size, vector);
    free(old);
    vector->dim[0].extent = 0;
  }
  if (state->length > vector->dim[0].extent) vector->dim[0].extent = state->length;
  return start;
}

void RUNTIME(PushArrayConstructorValue)(Constructor *state, const Array *from) {
  if (from->element_size != state->vector->element_size)
    llgrad_stop("Fortran's runtime was given texts of different lengths for an array; pad them first");
  int64_t n = count(from), start = extend(state, n);
  for (int64_t k = 0; k < n; k++) move(element(state->vector, start + k), element(from, k), from);
}

void RUNTIME(PushArrayConstructorSimpleScalar)(Constructor *state, const char *from) {
  int64_t position = extend(state, 1);
  move(element(state->vector, position), from, state->vector);
}
