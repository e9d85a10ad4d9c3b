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

// A stable merge sort, as glibc's is. It orders the addresses, and then moves each element once.
void MODEL(qsort)(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  if (count < 2) return;
  char *copy = malloc(count * size), **lists = malloc(2 * count * sizeof *lists);
  if (!copy || !lists) abort();
  char **from = lists, **to = lists + count;
  memcpy(copy, base, count * size);
  for (size_t k = 0; k < count; k++) from[k] = copy + k * size;
  for (size_t width = 1; width < count; width *= 2) {
    for (size_t start = 0; start < count; start += 2 * width) {
      size_t middle = smaller(start + width, count), end = smaller(middle + width, count);
      for (size_t k = start, left = start, right = middle; k < end; k++)
        to[k] = left < middle && (right == end || compare(from[left], from[right]) <= 0) ? from[left++] : from[right++];
    }
    char **sorted = to;
    to = from;
    from = sorted;
  }
  for (size_t k = 0; k < count; k++) memcpy((char *)base + k * size, from[k], size);
  free(lists);
  free(copy);
}

void *MODEL(bsearch)(const void *key, const void *base, size_t count, size_t size,
                     int (*compare)(const void *, const void *)) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    char *element = (char *)base + middle * size;
    int order = compare(key, element);
    if (order == 0) return element;
    if (order < 0) high = middle;
    else low = middle + 1;
  }
  return NULL;
}

// Complex arithmetic. `c` is the letter in the names of the compiler's own routines.
#define COMPLEX(T, f, c)                                                                              \
  T _Complex MODEL(__mul##c##c3)(T a, T b, T x, T y) {                                                \
    return __builtin_complex(a * x - b * y, a * y + b * x);                                           \
  }                                                                                                   \
  T _Complex MODEL(__div##c##c3)(T a, T b, T x, T y) {                                                \
    int wide = fabs##f(x) >= fabs##f(y);                                                              \
    T ratio = wide ? y / x : x / y, size = wide ? x + y * ratio : x * ratio + y;                      \
    return wide ? __builtin_complex((a + b * ratio) / size, (b - a * ratio) / size)                   \
                : __builtin_complex((a * ratio + b) / size, (b * ratio - a) / size);                  \
  }                                                                                                   \
  T MODEL(cabs##f)(T _Complex z) { return hypot##f(__real__ z, __imag__ z); }                         \
  T MODEL(carg##f)(T _Complex z) { return atan2##f(__imag__ z, __real__ z); }                         \
  T _Complex MODEL(cexp##f)(T _Complex z) {                                                           \
    return exp##f(__real__ z) * __builtin_complex(cos##f(__imag__ z), sin##f(__imag__ z));            \
  }                                                                                                   \
  T _Complex MODEL(clog##f)(T _Complex z) {                                                           \
    return __builtin_complex(log##f(MODEL(cabs##f)(z)), MODEL(carg##f)(z));                           \
  }                                                                                                   \
  T _Complex MODEL(csqrt##f)(T _Complex z) {                                                          \
    T x = __real__ z, y = __imag__ z, root = sqrt##f((MODEL(cabs##f)(z) + fabs##f(x)) / 2);           \
    T side = signbit(y) ? -root : root;                                                               \
    if (root == 0) return __builtin_complex(root, y);                                                 \
    return x >= 0 ? __builtin_complex(root, y / (2 * root)) : __builtin_complex(y / (2 * side), side); \
  }                                                                                                   \
  T _Complex MODEL(cpow##f)(T _Complex z, T _Complex power) {                                         \
    if (z == 0 && (power == 1 || power == 2))                                                         \
      return power == 1 ? z : MODEL(__mul##c##c3)(__real__ z, __imag__ z, __real__ z, __imag__ z);    \
    T _Complex logarithm = MODEL(clog##f)(z);                                                         \
    T size = pow##f(MODEL(cabs##f)(z), __real__ power) * exp##f(-__imag__ power * __imag__ logarithm); \
    T angle = __real__ power * __imag__ logarithm + (size > 0 ? __imag__ power * __real__ logarithm : 0); \
    return size * __builtin_complex(cos##f(angle), sin##f(angle));                                    \
  }                                                                                                   \
  T _Complex MODEL(csin##f)(T _Complex z) {                                                           \
    return __builtin_complex(sin##f(__real__ z) * cosh##f(__imag__ z), cos##f(__real__ z) * sinh##f(__imag__ z)); \
  }                                                                                                   \
  T _Complex MODEL(ccos##f)(T _Complex z) {                                                           \
    return __builtin_complex(cos##f(__real__ z) * cosh##f(__imag__ z), -sin##f(__real__ z) * sinh##f(__imag__ z)); \
  }                                                                                                   \
  T _Complex MODEL(csinh##f)(T _Complex z) {                                                          \
    return __builtin_complex(sinh##f(__real__ z) * cos##f(__imag__ z), cosh##f(__real__ z) * sin##f(__imag__ z)); \
  }                                                                                                   \
  T _Complex MODEL(ccosh##f)(T _Complex z) {                                                          \
    return __builtin_complex(cosh##f(__real__ z) * cos##f(__imag__ z), sinh##f(__real__ z) * sin##f(__imag__ z)); \
  }

COMPLEX(float, f, s)
COMPLEX(double, , d)
