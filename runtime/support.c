// What derivatives call at run time. llgrad copies the parts in use into each module.
//
// Each thread has one tape: a stack of chunks, from which memory is taken by bumping a pointer.
// Nothing on it moves. A request takes a mark on entry and returns to it on leaving, and the chunks
// stay for the next request, until the thread ends.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tape.h"

enum { FIRST_CHUNK = 64 << 10, HUGE_PAGE = 2 << 20 };

struct chunk {
  struct chunk *next;
  size_t size;
};

// A call of a deallocator that waits for the end of the request. It lives on the tape.
struct deferred {
  struct deferred *older;
  release_fn release;
  void *block;
  size_t size, align;
};

// The header of a heap block that is freed, at the latest, when its request ends.
struct scoped {
  _Alignas(16) struct scoped *older, **link;
  size_t serial;
};

_Thread_local struct tape llgrad_tape;

_Noreturn __attribute__((cold, noinline)) void llgrad_stop(const char *message) {
  fprintf(stderr, "llgrad: %s\n", message);
  abort();
}

__attribute__((cold, noinline)) void llgrad_out_of_memory(const char *loop) {
  if (!loop) llgrad_stop("out of memory for the tape");
  fprintf(stderr, "llgrad: %s: out of memory for the tape of this loop; `--explain` says what it holds, "
                  "and `--tape-budget` or `llgrad_tape_budget` sets a limit\n", loop);
  abort();
}

static void free_chunks(void *from) {
  for (struct chunk **link = from, *chunk; (chunk = *link);) {
    *link = chunk->next;
    free(chunk);
  }
}

static struct chunk *new_chunk(size_t size, const char *loop) {
  size_t unit = size < HUGE_PAGE ? 64 : HUGE_PAGE;
  size = (size + unit - 1) & -unit;
  struct chunk *chunk = aligned_alloc(unit, size);
  if (!chunk) llgrad_out_of_memory(loop);
  if (unit == HUGE_PAGE) madvise(chunk, size, MADV_HUGEPAGE);
  *chunk = (struct chunk){NULL, size};
  return chunk;
}

// Moves to a chunk with room for `size` bytes, and gives the start of that room.
__attribute__((cold, noinline)) static uintptr_t grow(size_t size, size_t align, const char *loop) {
  if (size > PTRDIFF_MAX / 2) llgrad_out_of_memory(loop);
  if (!llgrad_tape.first) __cxa_thread_atexit_impl(free_chunks, &llgrad_tape.first, &__dso_handle);
  struct chunk *last = llgrad_tape.now.chunk, **link = last ? &last->next : &llgrad_tape.first;
  size_t needed = sizeof(struct chunk) + align + size, usual = last ? 2 * last->size : FIRST_CHUNK;
  if (!*link || (*link)->size < needed) {
    free_chunks(link);
    *link = new_chunk(needed > usual ? needed : usual, loop);
  }
  llgrad_tape.now.chunk = *link;
  llgrad_tape.now.end = (uintptr_t)*link + (*link)->size;
  uintptr_t start = ((uintptr_t)(*link + 1) + align - 1) & -align;
  llgrad_tape.now.origin += start - llgrad_tape.now.top;
  return start;
}

__attribute__((always_inline)) void *llgrad_tape_alloc(size_t size, size_t align, const char *loop) {
  // The top is always a multiple of 8.
  uintptr_t start = align > 8 ? (llgrad_tape.now.top + align - 1) & -align : llgrad_tape.now.top;
  size = (size + 7) & -8;
  if (__builtin_expect(start + size >= llgrad_tape.now.end, 0)) start = grow(size, align, loop);
  llgrad_tape.now.top = start + size;
  return (void *)start;
}

void llgrad_defer(release_fn release, void *block, size_t size, size_t align) {
  struct deferred *entry = llgrad_tape_alloc(sizeof *entry, 8, NULL);
  *entry = (struct deferred){llgrad_tape.now.deferred, release, block, size, align};
  llgrad_tape.now.deferred = entry;
}

static void disown(void *block, size_t size, size_t align) {}

void llgrad_own(void *block) { llgrad_defer(disown, block, 0, 0); }

_Bool llgrad_isown(const void *block) {
  for (struct deferred *entry = llgrad_tape.now.deferred; entry; entry = entry->older)
    if (entry->block == block && entry->release == disown) return 1;
  return 0;
}

void *llgrad_scoped_alloc(size_t size) {
  struct scoped *block = malloc(sizeof *block + size);
  if (!block) llgrad_stop("out of memory for a shadow");
  *block = (struct scoped){llgrad_tape.scoped, &llgrad_tape.scoped, llgrad_tape.now.serial++};
  if (block->older) block->older->link = &block->older;
  llgrad_tape.scoped = block;
  return block + 1;
}

void llgrad_scoped_free(void *contents) {
  if (!contents) return;
  struct scoped *block = (struct scoped *)contents - 1;
  *block->link = block->older;
  if (block->older) block->older->link = block->link;
  free(block);
}

#include "spaces.inc"

// These two stay calls, so that no access to the tape moves across them.
__attribute__((noinline)) void llgrad_enter(struct mark *mark) { *mark = llgrad_tape.now; }

__attribute__((noinline)) void llgrad_leave(const struct mark *mark) {
  for (struct deferred *entry = llgrad_tape.now.deferred; entry != mark->deferred; entry = entry->older)
    entry->release(entry->block, entry->size, entry->align);
  while (llgrad_tape.scoped && llgrad_tape.scoped->serial >= mark->serial) llgrad_scoped_free(llgrad_tape.scoped + 1);
  llgrad_tape.now = *mark;
}

#define LIBM(name) __builtin_##name##l
#define POLYGAMMA llgrad_polygammal
#define REAL long double
#include "polygamma.inc"

double llgrad_polygamma(int n, double x) { return llgrad_polygammal(n, x); }
__float128 llgrad_polygammaf128(int n, __float128 x) { return llgrad_polygammal(n, x); }
float llgrad_polygammaf(int n, float x) { return llgrad_polygammal(n, x); }
