// Brings the device's memory back to how any launch of a request found it.
//
// The history lists the launches, copies and fills. A snapshot stands before one of them, and holds the
// old contents of each allocation that is written before the next snapshot, if anything has read it.
// Past the budget, snapshots are thinned out, and the operations between them are replayed by the binomial
// rule. One that cannot be repeated is followed by a snapshot that stays.

enum { NONE = -1, SMALL_UPLOAD = 64 << 10 };

#define LIST(T) struct { T *at; size_t count; }
#define PUSH(list, ...)                                                                    \
  ((list).count & ((list).count - 1) ? 0 : ((list).at = grown((list).at, (2 * (list).count + 1) * sizeof *(list).at)), \
   (list).at[(list).count++] = (__VA_ARGS__))
#define LAST(list) (list).at[(list).count - 1]

struct block {
  // Constant memory gets a side shadow once it may receive active values.
  char *start, *side;
  size_t bytes;
  bool was_read, has_shadow, is_freed;
  // The snapshot that has it last, and its contents when the forward sweep ended.
  long saved_in;
  void *end;
};

struct operation {
  // A launch has a kernel. Otherwise it is a copy, or a fill if it has no source.
  struct launch launch;
  void *to, *upload;
  const void *from;
  int byte;
  size_t bytes;
  // Its part of the list of writes.
  size_t first, writes;
};

struct write { struct block *block; bool is_saved; };
struct saved { struct block *block; void *contents; long snapshot; };
struct snapshot { long position; bool is_pinned; };

static _Thread_local struct history {
  struct history *outer;
  LIST(struct block *) blocks;
  LIST(struct operation) operations;
  LIST(struct write) writes;
  LIST(struct saved) saved;
  LIST(struct snapshot) snapshots;
  LIST(void *) freed;
  size_t budget, bytes, fewest_snapshots, most_snapshots, stride, listed_writes;
  // The last page that turned out to be the host's own.
  size_t pageable;
  bool is_recording, must_pin, reads_any, reaches_host;
} *history;

static struct block *known_block(const void *pointer) {
  for (size_t k = history->blocks.count; k--;)
    if ((size_t)((char *)pointer - history->blocks.at[k]->start) < history->blocks.at[k]->bytes) return history->blocks.at[k];
  return NULL;
}

// The allocation that holds an address, or the variable of so many bytes. There is none for the host's own memory.
static struct block *block_of(const void *pointer, size_t bytes) {
  struct block *block = pointer ? known_block(pointer) : NULL;
  if (block || !pointer) return block;
  enum memory kind = kind_of(pointer);
  if (kind == PAGEABLE) return NULL;
  char *start = (char *)pointer;
  if (!bytes) {
    static _Thread_local int (*range_of)(char **, size_t *, const void *);
    if (!range_of) check(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&range_of, 12000, 0, NULL), "cannot find the driver");
    if (range_of(&start, &bytes, pointer)) llgrad_stop("cannot find the size of an allocation that a kernel uses; get it from `cudaMalloc`");
  }
  history->reaches_host |= kind != DEVICE;
  block = grown(NULL, sizeof *block);
  *block = (struct block){start, .bytes = bytes, .was_read = kind != DEVICE, .saved_in = NONE};
  return PUSH(history->blocks, block);
}

static void *copy_of(const struct block *block) {
  void *contents = borrow(block->bytes);
  copy(contents, block->start, block->bytes);
  return contents;
}

static void save(struct block *block) {
  if (!history->snapshots.count || block->saved_in == LAST(history->snapshots).position) return;
  block->saved_in = LAST(history->snapshots).position, history->bytes += block->bytes;
  PUSH(history->saved, (struct saved){block, copy_of(block), block->saved_in});
}

static void discard(struct saved saved) {
  cudaFreeAsync(saved.contents, NULL);
  history->bytes -= saved.block->bytes;
}

// Comes before the reverse sweep changes a block, which the caller must find as the function left it.
static void keep_end(struct block *block) {
  if (block->has_shadow)
    llgrad_stop("a shadow shares an allocation on the device with data that the function changes; give each its own");
  if (!block->end && !block->is_freed) block->end = copy_of(block);
}

// Gives up every other snapshot.
static void thin_out(struct history *self) {
  size_t kept = 0, copies = 0, newest = 0;
  self->stride *= 2;
  for (size_t k = 0; k < self->snapshots.count; k++)
    if (self->snapshots.at[k].is_pinned || self->snapshots.at[k].position % self->stride == 0) self->snapshots.at[kept++] = self->snapshots.at[k];
  self->snapshots.count = kept;
  for (size_t k = 0; k < self->saved.count; k++) self->saved.at[k].block->saved_in = NONE;
  for (size_t k = 0; k < self->saved.count; k++) {
    struct saved saved = self->saved.at[k];
    while (newest + 1 < kept && self->snapshots.at[newest + 1].position <= saved.snapshot) newest++;
    saved.snapshot = self->snapshots.at[newest].position;
    if (saved.block->saved_in == saved.snapshot) discard(saved);
    else saved.block->saved_in = saved.snapshot, self->saved.at[copies++] = saved;
  }
  self->saved.count = copies;
}

// The blocks that a kernel may reach from an argument. That may lie just past its array or, where indices
// start from 1, just before it, and so at the end of another.
static struct reach { struct block *blocks[2]; } reach_of(const char *pointer, size_t bytes) {
  enum { ELEMENT = 32 };
  struct block *block = block_of(pointer, bytes);
  if (bytes || (size_t)pointer + 1 <= 1) return (struct reach){{block}};
  if (!block) return (struct reach){{block_of(pointer - 1, 0), block_of(pointer + ELEMENT, 0)}};
  const char *end = block->start + block->bytes;
  return (struct reach){{block, pointer != block->start && end - pointer <= ELEMENT ? block_of(end, 0) : NULL}};
}

static void note_read(struct block *block) {
  if (block) block->was_read = true;
}

static void note_write(struct block *block) {
  if (block) PUSH(history->writes, (struct write){block, block->was_read || history->reads_any});
}

void llgrad_cuda_reads(const void *pointer, size_t bytes) {
  struct reach reach = reach_of(pointer, bytes);
  note_read(reach.blocks[0]), note_read(reach.blocks[1]);
}

void llgrad_cuda_readsany(void) { history->reads_any = true; }

void llgrad_cuda_writes(const void *pointer, size_t bytes) {
  struct reach reach = reach_of(pointer, bytes);
  if (!reach.blocks[0] && !reach.blocks[1] && (size_t)pointer + 1 > 1)
    llgrad_stop("a kernel writes through a pointer that is in no allocation of CUDA's; pass the start of one, and an offset");
  note_write(reach.blocks[0]), note_write(reach.blocks[1]);
}

void llgrad_cuda_shadows(const void *pointer) {
  struct block *block = block_of(pointer, 0);
  if (block) block->has_shadow = true;
}

char *llgrad_cuda_side(char *pointer, int writes) {
  size_t page = (size_t)pointer >> 12;
  struct block *block = writes && page != history->pageable ? block_of(pointer, 0) : known_block(pointer);
  if (!block && writes) history->pageable = page;
  if (block && writes && !block->side) {
    void **side = (void **)&block->side;
    check(kind_of(pointer) == DEVICE ? cudaMalloc(side, block->bytes) : cudaMallocManaged(side, block->bytes, ATTACH_GLOBAL),
          "cannot allocate a shadow on the device");
    fill(block->side, 0, block->bytes);
    PUSH(history->freed, block->side);
  }
  return block && block->side ? block->side + (pointer - block->start) : pointer;
}

bool llgrad_cuda_together(const void *a, const void *b) { return a && block_of(a, 0) == block_of(b, 0); }

long llgrad_cuda_record(int is_repeatable) {
  struct history *self = history;
  long position = self->operations.count;
  if (self->bytes > self->budget / 2 && 2 * self->snapshots.count > self->fewest_snapshots && self->stride <= position) thin_out(self);
  if (self->must_pin || position % self->stride == 0) PUSH(self->snapshots, (struct snapshot){position, self->must_pin});
  PUSH(self->operations, (struct operation){.first = self->listed_writes});
  self->is_recording = true, self->must_pin = !is_repeatable;
  return position;
}

static void prepare(const struct operation *operation, bool is_reversing) {
  for (size_t k = operation->first; k < operation->first + operation->writes; k++) {
    if (is_reversing) keep_end(history->writes.at[k].block);
    if (history->writes.at[k].is_saved) save(history->writes.at[k].block);
  }
}

static void end_record(struct history *self, struct operation *operation) {
  operation->writes = self->writes.count - operation->first;
  self->listed_writes = self->writes.count, self->is_recording = false;
  prepare(operation, false);
}

static void record_launch(const struct launch *launch) {
  if (!history->is_recording) return;
  struct operation *operation = &LAST(history->operations);
  end_record(history, operation);
  if (!operation->writes) return;
  operation->launch = *launch;
  operation->launch.frame = memcpy(grown(NULL, launch->count * launch->stride), launch->frame, launch->count * launch->stride);
}

static void record_write(void *to, const void *from, int byte, size_t bytes) {
  if (!history->is_recording) return;
  struct operation *operation = &LAST(history->operations);
  operation->to = to, operation->from = from, operation->byte = byte, operation->bytes = bytes;
  if (bytes && from && block_of(to, 0)) {
    if (kind_of(from) == DEVICE) note_read(block_of(from, 0));
    else if (bytes > SMALL_UPLOAD) history->must_pin = true;
    else copy(operation->upload = grown(NULL, bytes), from, bytes), operation->from = operation->upload;
  }
  if (bytes) note_write(block_of(to, 0));
  end_record(history, operation);
}

NOINLINE void llgrad_cuda_clobbers(const void *pointer) {
  struct block *block = history->reads_any ? block_of(pointer, 0) : known_block(pointer);
  if (!block) return;
  if (block->was_read || history->reads_any) save(block), wait_for_device();
  history->must_pin = true;
}

INLINE void llgrad_cuda_stores(const void *pointer) {
  if (history->reaches_host || history->reads_any) llgrad_cuda_clobbers(pointer);
}

// Whether an allocation that the program frees must last until the request ends.
static bool keeps(void *allocation) {
  struct block *block = known_block(allocation);
  if (!history->operations.count || !(block || history->reads_any)) return false;
  if (block) block->is_freed = true;
  return PUSH(history->freed, allocation);
}

static void replay(const struct operation *operation) {
  if (!operation->writes) return;
  prepare(operation, true);
  if (operation->launch.kernel) start(&operation->launch);
  else if (operation->from) copy(operation->to, operation->from, operation->bytes);
  else fill(operation->to, operation->byte, operation->bytes);
}

// `writes` says whether the reverse of the launch makes its writes again.
void llgrad_cuda_recall(long position, int writes) {
  struct history *self = history;
  if (!self->most_snapshots) {
    size_t fitting = self->budget / (self->bytes / self->snapshots.count + 1), fewest = self->snapshots.count + self->fewest_snapshots / 2;
    self->most_snapshots = fitting > fewest ? fitting : fewest;
  }
  while (LAST(self->snapshots).position > position) self->snapshots.count--;
  long at = LAST(self->snapshots).position;
  for (; self->saved.count && LAST(self->saved).snapshot >= at; self->saved.count--) {
    struct saved saved = LAST(self->saved);
    keep_end(saved.block);
    copy(saved.block->start, saved.contents, saved.block->bytes);
    saved.block->saved_in = NONE, discard(saved);
  }
  while (at < position) {
    size_t spare = self->most_snapshots - self->snapshots.count;
    for (size_t count = spare ? binomial_split(position - at + 1, spare + 1) : position - at; count--;) replay(&self->operations.at[at++]);
    if (at < position) PUSH(self->snapshots, (struct snapshot){at});
  }
  if (writes) prepare(&self->operations.at[position], true);
}

static void close_history(void *data, size_t size, size_t align) {
  struct history *self = data;
  for (size_t k = 0; k < self->saved.count; k++) discard(self->saved.at[k]);
  for (size_t k = 0; k < self->blocks.count; k++) {
    struct block *block = self->blocks.at[k];
    if (block->end) copy(block->start, block->end, block->bytes), cudaFreeAsync(block->end, NULL);
    free(block);
  }
  wait_for_device();
  for (size_t k = 0; k < self->freed.count; k++) free_now(self->freed.at[k]);
  for (size_t k = 0; k < self->operations.count; k++) free(self->operations.at[k].launch.frame), free(self->operations.at[k].upload);
  free(self->blocks.at), free(self->operations.at), free(self->writes.at);
  free(self->saved.at), free(self->snapshots.at), free(self->freed.at);
  history = self->outer;
}

void llgrad_cuda_budget(size_t bytes) { history->budget = bytes, history->fewest_snapshots = 4; }

// A budget of zero is the default, which leaves room for more snapshots of a large state.
void llgrad_cuda_open(size_t budget) {
  wait_for_device();
  struct history *self = llgrad_tape_alloc(sizeof *self, 8, NULL);
  *self = (struct history){history, .budget = budget ? budget : 1 << 30, .fewest_snapshots = budget ? 4 : 16, .stride = 1, .must_pin = true};
  llgrad_defer(close_history, history = self, 0, 0);
}
