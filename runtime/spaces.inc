// Shadows with separate planes. They lie in reserved addresses, of which only the touched pages
// cost memory, and the same byte of each plane is at a fixed distance from the last.

enum { PLANE_BITS = 34, WINDOWS = 64 };

// What precedes a planar shadow, in its first plane.
struct block {
  struct block *next;
  size_t size_bits;
};

// Each derivative reserves `SPACES_BYTES` for this, in each thread.
struct spaces {
  size_t plane_size, stride;
  // The planar shadows of what the function allocates. Their pages are kept from request to request.
  struct arena {
    char *first;
    size_t reserved, used;
    // The freed blocks of each size, which is a power of two.
    struct block *freed[PLANE_BITS + 1];
  } arena;
  // Side shadows, for memory that has no other: one for each range of addresses that is in use.
  struct window {
    uintptr_t start;
    char *shadow;
  } windows[WINDOWS];
};
_Static_assert(sizeof(struct spaces) == 1344, "SPACES_BYTES");

static char *try_to_reserve(size_t bytes, int protection) {
  char *first = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return first == MAP_FAILED ? NULL : first;
}

// Planes are smaller where addresses are scarce, as under `ulimit -v` or valgrind.
static void choose_size(struct spaces *spaces, size_t planes) {
  size_t size = (size_t)1 << PLANE_BITS, room = 16 * planes;
  char *trial;
  while (!(trial = try_to_reserve(room * size, PROT_NONE)) && size > HUGE_PAGE) size /= 2;
  if (trial) munmap(trial, room * size);
  // The odd distance keeps the planes apart in the cache.
  spaces->plane_size = size, spaces->stride = size + 4416;
}

static char *reserve(struct spaces *spaces, size_t planes) {
  if (!spaces->stride) choose_size(spaces, planes);
  char *first = try_to_reserve(planes * spaces->stride, PROT_READ | PROT_WRITE);
  if (!first) llgrad_stop("no address space for shadows; raise `ulimit -v`");
  return first;
}

char *llgrad_plane(struct spaces *spaces, size_t planes, char *link, size_t plane) {
  return link + plane * spaces->stride;
}

static void close_arena(void *data) {
  struct arena *arena = data;
  munmap(arena->first, arena->reserved);
  *arena = (struct arena){0};
}

static void empty_arena(void *data, size_t size, size_t align) {
  struct arena *arena = data;
  *arena = (struct arena){arena->first, arena->reserved};
}

__attribute__((cold, noinline)) static void enter_arena(struct spaces *spaces, size_t planes) {
  if (!spaces->arena.first) {
    spaces->arena.first = reserve(spaces, planes);
    spaces->arena.reserved = planes * spaces->stride;
    __cxa_thread_atexit_impl(close_arena, &spaces->arena, &__dso_handle);
  }
  llgrad_defer(empty_arena, &spaces->arena, 0, 0);
}

__attribute__((noinline)) void *llgrad_planar_alloc(struct spaces *spaces, size_t planes, size_t size) {
  struct arena *arena = &spaces->arena;
  if (!arena->used) enter_arena(spaces, planes);
  if (size > spaces->plane_size / 2) llgrad_stop("out of memory for a shadow");
  size_t bits = 64 - __builtin_clzl(size + sizeof(struct block));
  struct block *block = arena->freed[bits];
  if (block) {
    arena->freed[bits] = block->next;
  } else {
    block = (struct block *)(arena->first + arena->used);
    arena->used += (size_t)1 << bits;
    if (arena->used > spaces->plane_size) llgrad_stop("out of memory for a shadow");
  }
  block->size_bits = bits;
  return block + 1;
}

void llgrad_planar_free(struct spaces *spaces, size_t planes, void *contents) {
  if (!contents) return;
  struct block *block = (struct block *)contents - 1;
  block->next = spaces->arena.freed[block->size_bits];
  spaces->arena.freed[block->size_bits] = block;
}

_Bool llgrad_is_planar(struct spaces *spaces, size_t planes, char *link) {
  return (uintptr_t)link - (uintptr_t)spaces->arena.first < spaces->arena.reserved;
}

static void close_window(void *window, size_t size, size_t align) {
  munmap(((struct window *)window)->shadow, size);
  *(struct window *)window = (struct window){0};
}

// The first address in use is the middle of the window, so that its ends are far from any data.
__attribute__((cold, noinline)) static void open_window(struct spaces *spaces, size_t planes,
                                                        struct window *window, uintptr_t address) {
  window->shadow = reserve(spaces, planes);
  window->start = (address & -4096) - spaces->plane_size / 2;
  llgrad_defer(close_window, window, planes * spaces->stride, 0);
}

__attribute__((noinline)) void *llgrad_side(struct spaces *spaces, size_t planes, uintptr_t address, size_t bytes) {
  for (struct window *window = spaces->windows; window < spaces->windows + WINDOWS; window++) {
    if (!window->shadow) open_window(spaces, planes, window, address);
    uintptr_t first = address - window->start, end = first + bytes, size = spaces->plane_size;
    if (first < size && end <= size) return window->shadow + first;
    if (first < size || end - 1 < size) break;
  }
  llgrad_stop("active values are spread over too much constant memory; give that memory a shadow");
}
