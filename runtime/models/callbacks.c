// The functions of libc that call the program's own.

#define _GNU_SOURCE
#include "model.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// A stable merge sort, as glibc's is. It orders the addresses, and then moves each element once.
void MODEL(qsort_r)(void *base, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
                    void *context) {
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
        to[k] = from[left < middle && (right == end || compare(from[left], from[right], context) <= 0) ? left++ : right++];
    }
    char **sorted = to;
    to = from;
    from = sorted;
  }
  for (size_t k = 0; k < count; k++) memcpy((char *)base + k * size, from[k], size);
  free(lists);
  free(copy);
}

static int compare_alone(const void *a, const void *b, void *compare) {
  return ((int (*)(const void *, const void *))compare)(a, b);
}

void MODEL(qsort)(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
  MODEL(qsort_r)(base, count, size, compare_alone, compare);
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

// Other threads may be in glibc's `pthread_once` with the same flag, so these are its states.
enum { NOT_RUN, RUNNING, DONE };

struct attempt {
  int *flag, outcome;
};

static void announce(struct attempt *attempt) {
  __atomic_store_n(attempt->flag, attempt->outcome, __ATOMIC_RELEASE);
  syscall(SYS_futex, attempt->flag, FUTEX_WAKE_PRIVATE, INT_MAX);
}

int MODEL(pthread_once)(int *flag, void (*routine)(void)) {
  for (int state; !((state = __atomic_load_n(flag, __ATOMIC_ACQUIRE)) & DONE);) {
    if (state != NOT_RUN) {
      syscall(SYS_futex, flag, FUTEX_WAIT_PRIVATE, state, NULL);
    } else if (__sync_bool_compare_and_swap(flag, NOT_RUN, RUNNING)) {
      __attribute__((cleanup(announce))) struct attempt attempt = {flag, NOT_RUN};
      routine();
      attempt.outcome = DONE;
    }
  }
  return 0;
}

// What `std::call_once` passes to that.
extern _Thread_local void (*once_call)(void) __asm__("_ZSt11__once_call");
void MODEL(__once_proxy)(void) { once_call(); }
