// The old contents of memory, byte by byte, as they were at each snapshot of a checkpointed loop.
//
// A snapshot starts empty. Before a write, the bytes that it has not yet got are added to it.

enum { PAGE = 4096, WORDS = PAGE / 64 };

struct step;

// Some of the bytes of one page, at one snapshot.
struct page {
  char *address;
  struct step *snapshot;
  // The copy of the same page at an earlier snapshot, and the copy that was begun before this one.
  struct page *older, *below;
  size_t filled;
  uint64_t mask[WORDS];
  char bytes[PAGE];
};

struct journal {
  // The newest copy of each page, by a hash of its address.
  struct slot {
    char *address;
    struct page *newest;
  } *slots;
  size_t capacity, pages;
  struct page *top;
  // How many copies have an older one. The others cost no more than the program's own memory.
  size_t repeats;
};

// Like the tape's chunks, pages stay for the next request, until the thread ends.
static _Thread_local struct page *spare_pages;

static void free_pages(void *list) {
  for (struct page **first = list, *page; (page = *first); free(page)) *first = page->below;
}

static void *allocated(void *block, const char *loop) {
  if (!block) llgrad_out_of_memory(loop);
  return block;
}

static size_t hash(uintptr_t key) { return key * 0x9e3779b97f4a7c15 >> 32; }

static struct slot *slot_of(struct journal *journal, char *address) {
  for (size_t at = hash((uintptr_t)address);; at++) {
    struct slot *slot = &journal->slots[at & (journal->capacity - 1)];
    if (!slot->address || slot->address == address) return slot;
  }
}

static void widen(struct journal *journal, const char *loop) {
  struct slot *old = journal->slots;
  size_t count = journal->capacity;
  journal->capacity = count ? 4 * count : 64;
  journal->slots = allocated(calloc(journal->capacity, sizeof *old), loop);
  while (count--)
    if (old[count].address) *slot_of(journal, old[count].address) = old[count];
  free(old);
}

static struct page *copy_of(struct journal *journal, char *address, struct step *snapshot, const char *loop) {
  if (2 * journal->pages >= journal->capacity) widen(journal, loop);
  struct slot *slot = slot_of(journal, address);
  if (slot->newest && slot->newest->snapshot == snapshot) return slot->newest;
  struct page *page = spare_pages;
  if (page)
    spare_pages = page->below;
  else
    page = allocated(malloc(sizeof *page), loop);
  page->address = address, page->snapshot = snapshot, page->filled = 0;
  page->older = slot->newest, page->below = journal->top;
  memset(page->mask, 0, sizeof page->mask);
  journal->pages += !slot->address, journal->repeats += !!page->older;
  *slot = (struct slot){address, page};
  return journal->top = page;
}

// Copies the bytes of a run of 64 that a mask names.
static void copy_some(char *to, const char *from, uint64_t mask) {
  if (!~mask)
    memcpy(to, from, 64);
  else
    for (; mask; mask &= mask - 1) to[__builtin_ctzl(mask)] = from[__builtin_ctzl(mask)];
}

// Gives a copy those bytes of one run that it lacks, from a page's worth at `source`.
NOINLINE static void fill_run(struct page *page, size_t word, uint64_t wanted, const char *source) {
  wanted &= ~page->mask[word];
  copy_some(page->bytes + 64 * word, source + 64 * word, wanted);
  page->mask[word] |= wanted, page->filled += ~wanted ? __builtin_popcountl(wanted) : 64;
}

static void fill_like(struct page *page, const struct page *model, const char *source) {
  for (size_t word = 0; word < WORDS && page->filled < PAGE; word++) fill_run(page, word, model->mask[word], source);
}

static void remember(struct journal *journal, char *start, size_t bytes, struct step *snapshot, const char *loop) {
  for (size_t count; bytes; start += count, bytes -= count) {
    size_t first = (uintptr_t)start % PAGE;
    count = bytes < PAGE - first ? bytes : PAGE - first;
    struct page *page = copy_of(journal, start - first, snapshot, loop);
    if (count == PAGE && !page->filled) {
      memcpy(page->bytes, start, page->filled = PAGE);
      memset(page->mask, -1, sizeof page->mask);
    }
    for (size_t at = first, end = first + count; at < end && page->filled < PAGE; at = (at | 63) + 1) {
      uint64_t wanted = (end - at < 64 ? (1ul << (end - at)) - 1 : -1ul) << at % 64;
      if (wanted & ~page->mask[at / 64]) fill_run(page, at / 64, wanted, page->address);
    }
  }
}

// Drops a copy, which `link` leads to.
static void forget(struct journal *journal, struct page **link) {
  struct page *page = *link;
  journal->repeats -= !!page->older;
  *link = page->below, page->below = spare_pages, spare_pages = page;
}

// Writes the newest copy back to memory, and drops it.
NOINLINE static void restore_top(struct journal *journal) {
  struct page *page = journal->top;
  if (page->filled == PAGE)
    memcpy(page->address, page->bytes, PAGE);
  else
    for (size_t word = 0; word < WORDS; word++)
      copy_some(page->address + 64 * word, page->bytes + 64 * word, page->mask[word]);
  slot_of(journal, page->address)->newest = page->older;
  forget(journal, &journal->top);
}

// Makes one of the copies of a page that now belong to the same snapshot. The oldest bytes stay.
static void merge_copies(struct journal *journal) {
  for (struct slot *slot = journal->slots; slot < journal->slots + journal->capacity; slot++)
    for (struct page **link = &slot->newest, *page; (page = *link) && page->older;)
      if (page->snapshot == page->older->snapshot) {
        fill_like(page->older, page, page->bytes);
        *link = page->older, page->address = NULL;
      } else {
        link = &page->older;
      }
  for (struct page **link = &journal->top; *link;)
    if ((*link)->address)
      link = &(*link)->below;
    else
      forget(journal, link);
}

static void free_journal(struct journal *journal) {
  while (journal->top) forget(journal, &journal->top);
  free(journal->slots);
}
