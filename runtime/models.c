// Bodies for library functions that have no IR, in terms of what llgrad differentiates.
// Inside a derivative, `llgrad_model_NAME` stands for `NAME`.

#define _GNU_SOURCE
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MODEL(name) llgrad_model_##name

static void *move_block(void *old, size_t kept, void *block) {
  if (block) memcpy(block, old, kept);
  return block;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

void *MODEL(realloc)(void *old, size_t size) {
  if (!old) return malloc(size);
  void *block = size ? move_block(old, smaller(size, malloc_usable_size(old)), malloc(size)) : NULL;
  if (block || !size) free(old);
  return block;
}

int MODEL(posix_memalign)(void **block, size_t align, size_t size) {
  void *aligned = memalign(align, size);
  if (aligned) *block = aligned;
  return aligned ? 0 : 12 /* ENOMEM */;
}

void *__rust_alloc(size_t size, size_t align);
void __rust_dealloc(void *block, size_t size, size_t align);

void *MODEL(__rust_realloc)(void *old, size_t old_size, size_t align, size_t size) {
  void *block = move_block(old, smaller(size, old_size), __rust_alloc(size, align));
  if (block) __rust_dealloc(old, old_size, align);
  return block;
}

// The functions of libm that give a second result through a pointer.
#define SECOND_RESULTS(T, f)                                                     \
  void MODEL(sincos##f)(T x, T *sine, T *cosine) {                               \
    *sine = sin##f(x);                                                           \
    *cosine = cos##f(x);                                                         \
  }                                                                              \
  T MODEL(modf##f)(T x, T *whole) { return __builtin_modf##f(x, whole); }        \
  T MODEL(frexp##f)(T x, int *power) { return __builtin_frexp##f(x, power); }    \
  T MODEL(lgamma##f##_r)(T x, int *sign) {                                       \
    *sign = x > 0 || (x == 0 ? !signbit(x) : fmod##f(floor##f(x), 2) == 0 || x == floor##f(x)) ? 1 : -1; \
    return lgamma##f(x);                                                         \
  }                                                                              \
  T MODEL(remquo##f)(T x, T y, int *quotient) {                                  \
    T low = fmod##f(fabs##f(x), 8 * fabs##f(y));                                 \
    int bits = lround##f((low - remainder##f(low, y)) / fabs##f(y));             \
    *quotient = !signbit(x) == !signbit(y) ? bits : -bits;                       \
    return remainder##f(x, y);                                                   \
  }

SECOND_RESULTS(float, f)
SECOND_RESULTS(double, )
SECOND_RESULTS(long double, l)
