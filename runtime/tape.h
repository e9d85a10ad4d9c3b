// What the parts of the support code share.

#include <stddef.h>
#include <stdint.h>

#define INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

// A deallocator, which may ignore the size and the alignment.
typedef void (*release_fn)(void *block, size_t size, size_t align);

// Derivatives reserve `MARK_BYTES` for this.
struct mark {
  // The bytes in use are `top - origin`, however they lie in chunks.
  uintptr_t top, end, origin;
  struct chunk *chunk;
  struct deferred *deferred;
  size_t serial;
  struct checkpoints *checkpoints;
};
_Static_assert(sizeof(struct mark) == 56, "MARK_BYTES");

extern _Thread_local struct tape {
  struct mark now;
  struct chunk *first;
  struct scoped *scoped;
} llgrad_tape;

extern void *__dso_handle __attribute__((visibility("hidden")));
int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);

// `loop` says where in the source the memory was wanted, if that is known.
_Noreturn void llgrad_out_of_memory(const char *loop);
void *llgrad_tape_alloc(size_t size, size_t align, const char *loop);
void llgrad_defer(release_fn release, void *block, size_t size, size_t align);
void llgrad_enter(struct mark *mark);
void llgrad_leave(const struct mark *mark);
