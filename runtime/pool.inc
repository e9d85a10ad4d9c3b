// The heap blocks that outlast an iteration of a checkpointed loop, as when each makes a new state.
//
// A replay must find them, and their shadows, at the same addresses. So a step whose tape is dropped
// logs which block it gets, and a freed block goes to later steps, not back to the allocator.

// How far down a list of spare blocks one of the right size is looked for.
enum { SEARCH = 8 };

// Puts a block on the log or, in a replay, takes one off it.
static struct block *logged(struct checkpoints *self, struct block *block) {
  void *entry = llgrad_log(sizeof block);
  memcpy(self->is_replaying ? &block : entry, self->is_replaying ? entry : &block, sizeof block);
  return block;
}

static void push_block(struct block **list, struct block *block) { block->next = *list, *list = block; }

// No snapshot needs what the block held before.
static void *give_out(struct checkpoints *self, struct block *block) {
  struct pool *pool = &self->pool;
  block->era = self->era, pool->young[++pool->given % YOUNG] = block, pool->bytes += 2 * block->bytes;
  if (!self->is_replaying) push_block(&pool->live, block);
  return block->start;
}

NOINLINE static void *reuse(struct checkpoints *self, size_t site, size_t bytes) {
  if (self->is_replaying) return give_out(self, logged(self, NULL));
  struct block **link = &self->pool.spare[site % SITES];
  for (size_t depth = 0; *link && depth < SEARCH; depth++, link = &(*link)->next) {
    struct block *block = *link;
    if (block->site == site && block->bytes == bytes) return *link = block->next, give_out(self, logged(self, block));
  }
  return NULL;
}

static struct block *new_block(struct checkpoints *self, void *start, size_t site, size_t bytes) {
  struct block *block = allocated(malloc(sizeof *block), self->loop);
  *block = (struct block){.start = start, .site = site, .bytes = bytes, .older = self->pool.all};
  return self->pool.all = block;
}

NOINLINE static void adopt(struct checkpoints *self, void *start, size_t site, size_t bytes) {
  give_out(self, logged(self, new_block(self, allocated(start, self->loop), site, bytes)));
}

// The shadow of the block that was given last. The reverse sweep leaves it clear.
NOINLINE static void *shadow(struct checkpoints *self, size_t bytes) {
  struct block *block = self->pool.young[self->pool.given % YOUNG];
  return block->shadow ? block->shadow : (block->shadow = allocated(calloc(bytes + 1, 1), self->loop));
}

NOINLINE static void recycle(struct checkpoints *self, release_fn release, void *start, size_t size, size_t align) {
  if (!start) return;
  struct block *block = NULL;
  if (!self->is_replaying) {
    struct block **link = &self->pool.live;
    while (*link && (*link)->start != start) link = &(*link)->next;
    // One from before the pool only waits for the end of the request.
    if ((block = *link))
      *link = block->next, push_block(&self->pool.freed, block);
    else
      block = new_block(self, start, 0, 0);
    block->release = release, block->size = size, block->align = align;
  }
  block = logged(self, block);
  if (block->era != self->era && self->snapshot)
    remember(&self->journal, start, block->bytes, self->snapshot, self->loop);
}

// Gives null where the caller must allocate, and then call `llgrad_adopt`.
INLINE void *llgrad_reuse(size_t site, size_t bytes) {
  return current()->is_logging ? reuse(current(), site, bytes) : NULL;
}

INLINE void llgrad_adopt(void *start, size_t site, size_t bytes) {
  if (current()->is_logging) adopt(current(), start, site, bytes);
}

INLINE void *llgrad_shadow(size_t bytes) {
  return current()->is_logging ? shadow(current(), bytes)
                               : memset(llgrad_tape_alloc(bytes, 16, current()->loop), 0, bytes);
}

INLINE void llgrad_recycle(release_fn release, void *start, size_t size, size_t align) {
  if (current()->is_logging)
    recycle(current(), release, start, size, align);
  else
    llgrad_defer(release, start, size, align);
}

// A step's reverse may read what it freed, so only later steps get those blocks.
static void end_step_of(struct pool *pool) {
  for (struct block *block; (block = pool->freed); push_block(&pool->spare[block->site % SITES], block))
    pool->freed = block->next;
}

static bool is_young(const struct checkpoints *self, const char *start) {
  for (size_t k = 0; self->pool.given && k < YOUNG; k++) {
    const struct block *block = self->pool.young[k];
    if (block && block->era == self->era && (size_t)(start - block->start) < block->bytes) return true;
  }
  return false;
}

// The program itself frees the blocks that it still has.
static void free_pool(struct pool *pool) {
  for (struct block *block = pool->live; block; block = block->next) block->release = NULL;
  for (struct block *block; (block = pool->all); free(block->shadow), free(block)) {
    pool->all = block->older;
    if (block->release) block->release(block->start, block->size, block->align);
  }
}
