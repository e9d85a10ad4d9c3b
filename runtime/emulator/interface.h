// What emulated device code and the emulator's library know of each other.
// src/llvm/cuda/emulate builds the same records.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WARP_SIZE = 32 };

// One bit for each lane of a warp.
typedef uint32_t lanes;

enum access_kind {
  WRITES = 1,
  ATOMIC = 2,    // So is a volatile access.
  UPDATES = 4,   // Reads and writes in one step.
  POLLS = 8,     // An atomic whose result the thread uses, and so may wait for.
  VOLATILE = 16,
  FILLS = 32,    // Writes one byte many times.
};

// One instruction. The last two fields are the library's, and start as zero.
struct site {
  const char *place;
  long kind, alignment;
  struct Region *region;
  long number;
};

// PTX's address spaces, and then what only the library makes.
enum space { GENERIC = 0, GLOBAL = 1, SHARED = 3, CONSTANT = 4, ALLOCATED, MANAGED, PINNED, REGISTERED };

struct variable {
  const char *symbol, *name;
  char *start;
  long size, space;
};

struct kernel {
  const char *symbol, *name;
  void (*start)(void **arguments);
  long most_threads, architecture;
  const struct variable *shared;
  long shared_count;
};

// What a module registers in place of a fat binary.
struct image {
  const struct kernel *kernels;
  long kernel_count;
  const struct variable *variables;
  long variable_count;
};

struct position {
  unsigned index[3], lane, warp;
  // What each lane brought to this thread's last `llgrad_meet`.
  const uint64_t *brought;
};

struct grid {
  unsigned block[3], block_size[3], size[3], dynamic_shared;
};

// Lanes meet only for the same purpose. To `CONVERGE` is to meet whichever lanes come to the same site.
enum purpose { SYNCHRONISE, SHUFFLE, VOTE, MATCH, REDUCE, CONVERGE };

extern struct position *llgrad_thread;
extern struct grid llgrad_grid;
extern char llgrad_dynamic_shared[], llgrad_reserved_shared[];

// Waits for the lanes of `mask` that have not exited, and gives those.
lanes llgrad_meet(struct site *, enum purpose, lanes mask, uint64_t value);
// Waits for `count` threads, or for the block if that is zero. Gives the number that voted.
unsigned llgrad_barrier(struct site *, unsigned id, unsigned count, bool is_aligned, bool vote);
void llgrad_fence(void);
void llgrad_yield(void);
void llgrad_exit(void);

// Comes before an access. A plain write shows its `value`.
void llgrad_access(struct site *, char *address, size_t size, const char *value);
void llgrad_access_local(struct site *, char *address, size_t size, char *variable, size_t extent);

// `GENERIC` stands for local memory, and for what is not the device's.
enum space llgrad_space(const void *);

int llgrad_print(const char *format, const char *arguments);
void llgrad_assertion(const char *condition, const char *file, unsigned line, const char *function);
void llgrad_trap(struct site *);
void llgrad_unsupported(struct site *, const char *what);
void *llgrad_device_malloc(size_t);
void llgrad_device_free(void *);
