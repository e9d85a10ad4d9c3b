// The reverse of copying one float of `width` bytes: adds the adjoint of the copy to that of its source.
// Bytes that hold no floats are zero on one side at least. Where the width is not known it is 1, and
// then this fails unless all are.
static bool fold_one(const void *copy, void *source, int width) {
#define FOLD(Bits, Float)                                                                   \
  if (width == sizeof(Bits)) {                                                              \
    union { Bits bits; Float number; } sum = {*(Bits *)source}, addend = {*(Bits *)copy};   \
    if (!addend.bits) return true;                                                          \
    if (sum.bits && width == 1) return false;                                               \
    if (sum.bits) addend.number += sum.number;                                              \
    *(Bits *)source = addend.bits;                                                          \
  }
  FOLD(unsigned long, double)
  FOLD(unsigned, float)
  FOLD(char, char)
  return true;
}

#define UNKNOWN_LANES "cannot tell which bytes of a `cudaMemcpy` are floats; copy each kind of float by itself"
