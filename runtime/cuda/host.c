// What the derivative of a function that drives a GPU calls on the host. All work goes to the default stream.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../binomial.inc"
#include "../tape.h"
#include "api.h"
#include "fold.inc"

_Noreturn void llgrad_stop(const char *message);

static void check(status result, const char *doing) {
  if (!result) return;
  fprintf(stderr, "llgrad: %s: %s\n", doing, cudaGetErrorString(result));
  abort();
}

static void wait_for_device(void) { check(cudaDeviceSynchronize(), "a kernel failed"); }

static void *grown(void *old, size_t bytes) {
  void *new = realloc(old, bytes);
  if (!new) llgrad_out_of_memory(NULL);
  return new;
}

static enum memory kind_of(const void *pointer) {
  struct pointer_attributes attributes;
  check(cudaPointerGetAttributes(&attributes, pointer), "cannot look up a pointer");
  return attributes.type;
}

static void *borrow(size_t bytes) {
  void *block;
  check(cudaMallocAsync(&block, bytes, NULL), "cannot allocate the tape on the device; `--tape-budget` sets a limit");
  return block;
}

// The host may read what it can reach as soon as these return.
static void copy(void *to, const void *from, size_t bytes) {
  check(cudaMemcpy(to, from, bytes, INFER_DIRECTION), "`cudaMemcpy` failed");
  if (kind_of(to) != DEVICE) wait_for_device();
}

static void fill(void *to, int byte, size_t bytes) {
  if (kind_of(to) == DEVICE) return check(cudaMemset(to, byte, bytes), "`cudaMemset` failed");
  wait_for_device();
  memset(to, byte, bytes);
}

// The first slots of a frame hold the blocks, the threads and the shared memory.
struct launch {
  const void *kernel;
  char *frame;
  const char *place;
  size_t count, stride, doubles_shared;
};

static void start(const struct launch *launch) {
  void *slots[launch->count];
  for (size_t k = 0; k < launch->count; k++) slots[k] = launch->frame + k * launch->stride;
  unsigned sizes[6];
  for (int k = 0; k < 6; k++)
    if (!(sizes[k] = *(unsigned *)slots[k])) return;
  size_t shared = *(size_t *)slots[6];
  if (launch->doubles_shared) shared = 2 * ((shared + 15) & -16);
  char doing[512];
  status result = shared > 16 << 10 ? cudaFuncSetAttribute(launch->kernel, MOST_DYNAMIC_SHARED, shared) : 0;
  if (result) {
    snprintf(doing, sizeof doing, "%s: too much shared memory: with its shadow, this launch needs %zu bytes", launch->place, shared);
    check(result, doing);
  }
  dim3 blocks = {sizes[0], sizes[1], sizes[2]}, threads = {sizes[3], sizes[4], sizes[5]};
  if ((result = cudaLaunchKernel(launch->kernel, blocks, threads, slots, shared, NULL))) {
    snprintf(doing, sizeof doing, "%s: cannot launch the derivative of this kernel", launch->place);
    check(result, doing);
  }
}

static void free_now(void *block) { check((kind_of(block) == PINNED ? cudaFreeHost : cudaFree)(block), "`cudaFree` failed"); }

#include "history.inc"

#define ALLOCATOR(name, ...)                   \
  void *llgrad_cuda_##name(size_t bytes) {     \
    void *block;                               \
    return __VA_ARGS__ ? NULL : block;         \
  }

// The program takes a null pointer for a failure.
ALLOCATOR(malloc, cudaMalloc(&block, bytes ? bytes : 1))
ALLOCATOR(malloc_managed, cudaMallocManaged(&block, bytes ? bytes : 1, ATTACH_GLOBAL))
ALLOCATOR(malloc_host, cudaMallocHost(&block, bytes ? bytes : 1))

void llgrad_cuda_free(void *block) {
  if (block && !keeps(block)) free_now(block);
}

void *llgrad_cuda_address(const void *twin) {
  void *address;
  check(cudaGetSymbolAddress(&address, twin), "cannot find a variable on the device");
  return address;
}

void llgrad_cuda_launch(const void *kernel, char *frame, const char *place, size_t count, size_t stride, size_t doubles_shared) {
  struct launch launch = {kernel, frame, place, count, stride, doubles_shared};
  record_launch(&launch);
  start(&launch);
}

void llgrad_cuda_copy(void *to, const void *from, size_t bytes) {
  record_write(to, from, 0, bytes);
  if (bytes) copy(to, from, bytes);
}

void llgrad_cuda_fill(void *to, int byte, size_t bytes) {
  if (bytes && !to) check(OUT_OF_MEMORY, "cannot allocate a shadow on the device");
  record_write(to, NULL, byte, bytes);
  if (bytes) fill(to, byte, bytes);
}

// The reverse of a copy. The addition happens where its source lies.
void llgrad_cuda_fold(char *to, char *from, size_t bytes, int width, const void *kernel) {
  if (!bytes || to == from) return;
  if (((size_t)to | (size_t)from | bytes) % width) width = 1;
  size_t count = bytes / width;
  if (kind_of(from) == DEVICE) {
    char *addends = kind_of(to) == DEVICE ? to : borrow(bytes);
    if (addends != to) copy(addends, to, bytes);
    dim3 blocks = {count < 1 << 24 ? (count + 255) / 256 : 1 << 16, 1, 1}, threads = {256, 1, 1};
    check(cudaLaunchKernel(kernel, blocks, threads, (void *[]){&addends, &from, &count, &width}, 0, NULL), "cannot launch a kernel");
    if (addends != to) cudaFreeAsync(addends, NULL);
  } else {
    char *addends = grown(NULL, bytes);
    copy(addends, to, bytes);
    for (size_t at = 0; at < bytes; at += width)
      if (!fold_one(addends + at, from + at, width)) llgrad_stop(UNKNOWN_LANES);
    free(addends);
  }
  fill(to, 0, bytes);
}

void *llgrad_cuda_borrow(size_t bytes) {
  if (!bytes) return NULL;
  void *block = borrow(bytes);
  fill(block, 0, bytes);
  return block;
}

void llgrad_cuda_collect(void *to, void *borrowed, size_t bytes) {
  if (!bytes) return wait_for_device();
  copy(to, borrowed, bytes);
  cudaFreeAsync(borrowed, NULL);
}
