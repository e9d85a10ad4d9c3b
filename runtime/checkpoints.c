// Runs long loops in steps of many iterations, and replays the steps whose tape was not kept.
//
// Up to a quarter of the budget holds the tape of the first steps. Each later one drops its tape, and
// half of the budget holds snapshots of memory, which are thinned out as the loop goes on. The reverse
// sweep places more snapshots between those by the binomial rule, which replays the fewest steps.
//
// A write is noted under the newest snapshot. Going back to that snapshot restores what it has and
// empties it, so a replay notes its writes again. The last step before a snapshot is given up runs
// under the one before, which may be another loop's: all writes between the two must be noted too.

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "binomial.inc"
#include "tape.h"
#include "journal.inc"

// A step's tape should stay in the cache, but outweigh the snapshot before it.
// Steps grow by at most `GROWTH` times, and one in `MEASURED` makes its tape so as to size the next.
enum { STEP_BYTES = 2 << 20, SNAPSHOTS_PER_STEP = 8, GROWTH = 32, MEASURED = 128, RECENT = 1024 };

struct step {
  struct step *previous, *next;
  size_t number, budget, logged;
  // A step that is dropped may do without its tape, unless that is being measured.
  bool is_dropped, may_shed;
  // For a snapshot: whether it cannot be replayed from an earlier one, and the one before it.
  bool is_pinned;
  struct step *older;
  // What runs the step, and then its arguments and results.
  struct frame {
    void (*run)(struct frame *);
  } frame;
};

enum { SITES = 8, YOUNG = 4 };

struct pool {
  // All blocks; those that the program has; those that this step freed; and those that are spare.
  struct block {
    char *start, *shadow;
    size_t site, bytes, era;
    // How to free it, once the program has.
    release_fn release;
    size_t size, align;
    struct block *older, *next;
  } *all, *live, *freed, *spare[SITES], *young[YOUNG];
  // How many blocks have been given out, and how many bytes in this step.
  size_t given, bytes;
};

struct checkpoints {
  // The newest snapshot. While there is one, writes are noted.
  struct step *snapshot;
  // Calls are logged in the steps whose tape is dropped, and in their replays.
  bool is_logging, is_replaying, is_in_step, is_first, may_shed, has_shed;
  const char *loop;
  // The request's budget and the loop's, and where the tape stood when each began.
  size_t budget, start, loop_budget, loop_start;
  size_t fewest_snapshots, most_snapshots, snapshots, stride, kept_share, length, step_start;
  double bytes_per_iteration;
  struct step *last;
  // The tape before the step that is running or being reversed.
  struct mark mark;
  // The newest deferred release, as the last replay left it.
  struct deferred *replayed;
  // `ends` holds memory as the forward sweep left it.
  struct journal journal, ends;
  // The results of calls that a replay skips.
  struct {
    char *bytes;
    size_t used, capacity;
  } log;
  // Ranges that the newest snapshot is known to have, while `era` stays the same.
  struct range {
    char *start;
    size_t bytes, era;
  } *recent;
  size_t era;
  struct pool pool;
};

static struct checkpoints *current(void) { return llgrad_tape.now.checkpoints; }
static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t most(size_t a, size_t b) { return a < b ? b : a; }
static size_t tape_used(void) { return llgrad_tape.now.top - llgrad_tape.now.origin; }

static size_t budget_now(const struct checkpoints *self) {
  return self->loop_budget ? self->loop_budget : self->budget;
}

// The place for the next result of a call that a replay skips.
NOINLINE void *llgrad_log(size_t bytes) {
  struct checkpoints *self = current();
  if (!self->is_logging) return llgrad_tape_alloc(bytes, 8, self->loop);
  if ((self->log.used += bytes) > self->log.capacity)
    self->log.bytes = allocated(realloc(self->log.bytes, self->log.capacity = 2 * self->log.used), self->loop);
  return self->log.bytes + self->log.used - bytes;
}

#include "pool.inc"

static void release(void *data, size_t size, size_t align) {
  struct checkpoints *self = data;
  free_journal(&self->journal), free_journal(&self->ends), free_pool(&self->pool);
  free(self->log.bytes), free(self->recent);
}

// A budget of zero is the default, which leaves room for more snapshots of a large state.
void llgrad_open(size_t budget) {
  struct checkpoints *self = llgrad_tape_alloc(sizeof *self, 8, NULL);
  *self = (struct checkpoints){.budget = budget ? budget : 256 << 20, .start = tape_used(), .stride = 1};
  self->fewest_snapshots = budget ? 4 : 16;
  llgrad_tape.now.checkpoints = self;
}

void llgrad_reopen(void) {
  const struct checkpoints *outer = current();
  llgrad_open(outer->budget);
  current()->fewest_snapshots = outer->fewest_snapshots;
}

void llgrad_close(void) {
  struct journal *ends = &current()->ends;
  while (ends->top) restore_top(ends);
}

NOINLINE void llgrad_budget(size_t bytes) {
  struct checkpoints *self = current();
  if (self->is_replaying) return;
  *(self->is_in_step ? &self->loop_budget : &self->budget) = most(bytes, 1);
  self->fewest_snapshots = 4;
}

// A loop whose replay costs no more than leaving the cache keeps less of its tape.
NOINLINE void llgrad_begin(const char *loop, size_t length, size_t is_cheap) {
  struct checkpoints *self = current();
  self->loop = loop, self->length = most(least(length, self->budget >> 12), 1), self->is_first = true;
  self->kept_share = is_cheap ? 64 : 4, self->loop_budget = 0, self->loop_start = tape_used();
}

INLINE size_t llgrad_pace(void) { return current()->length; }
INLINE bool llgrad_noting(void) { return current()->snapshot; }
INLINE bool llgrad_replaying(void) { return current()->is_replaying; }

INLINE bool llgrad_shedding(void) {
  struct checkpoints *self = current();
  return self->has_shed = self->may_shed;
}

// Comes before `count` writes of `bytes` each, `stride` apart.
__attribute__((cold, noinline)) void llgrad_note(char *start, size_t bytes, ptrdiff_t stride, size_t count) {
  struct checkpoints *self = current();
  if (!count || is_young(self, start)) return;
  if (stride < 0) start += stride * (count - 1), stride = -stride;
  if (stride <= bytes) bytes += stride * (count - 1), count = 1;
  for (; count--; start += stride) {
    struct range *known = &self->recent[hash((uintptr_t)start) % RECENT];
    if (known->start == start && known->bytes >= bytes && known->era == self->era) continue;
    *known = (struct range){start, bytes, self->era};
    remember(&self->journal, start, bytes, self->snapshot, self->loop);
  }
}

static void take_snapshot(struct checkpoints *self, struct step *step) {
  step->older = self->snapshot, self->snapshot = step;
  self->snapshots++, self->era++;
}

static size_t snapshot_bytes(const struct checkpoints *self) {
  return sizeof(struct page) * (self->journal.repeats / most(self->snapshots - 1, 1));
}

// Gives up every other snapshot.
static void thin_out(struct checkpoints *self) {
  struct page *page = self->journal.top;
  self->stride *= 2, self->era++;
  struct page *first = page;
  for (struct step **link = &self->snapshot, *step; (step = *link);) {
    while (page && page->snapshot == step) page = page->below;
    if (step->is_pinned || step->number % self->stride == 0) {
      for (; first != page; first = first->below) first->snapshot = step;
      link = &step->older;
    } else {
      *link = step->older, self->snapshots--;
    }
  }
  merge_copies(&self->journal);
}

static void drop_tape_of(struct checkpoints *self, struct step *step) {
  if (!self->recent) {
    self->recent = allocated(calloc(RECENT, sizeof *self->recent), self->loop);
    llgrad_defer(release, self, 0, 0);
    static _Thread_local bool frees_pages;
    if (!frees_pages) frees_pages = true, __cxa_thread_atexit_impl(free_pages, &spare_pages, &__dso_handle);
  }
  step->is_dropped = true, step->is_pinned = self->is_first || !step->previous->is_dropped;
  bool is_full = sizeof(struct page) * self->journal.repeats > step->budget / 4;
  if (is_full && 2 * self->snapshots > self->fewest_snapshots && self->stride <= step->number) thin_out(self);
  if (step->is_pinned || step->number % self->stride == 0) take_snapshot(self, step);
  step->may_shed = !step->is_pinned && step->number % MEASURED;
  llgrad_enter(&self->mark);
}

// Gives the frame of a new step. The caller fills it, runs it, and calls `llgrad_stepped`.
NOINLINE struct frame *llgrad_step(void (*run)(struct frame *), size_t bytes) {
  struct checkpoints *self = current();
  struct step *step = llgrad_tape_alloc(offsetof(struct step, frame) + bytes, 8, self->loop), *previous = self->last;
  size_t budget = budget_now(self);
  *step = (struct step){previous, NULL, previous ? previous->number + 1 : 0, budget, self->log.used, .frame.run = run};
  if (previous) previous->next = step;
  if (tape_used() - (self->loop_budget ? self->loop_start : self->start) > budget / self->kept_share)
    drop_tape_of(self, step);
  self->may_shed = step->may_shed, self->has_shed = false, self->is_logging = step->is_dropped;
  self->last = step, self->is_first = false, self->is_in_step = true, self->step_start = tape_used();
  return &step->frame;
}

NOINLINE void llgrad_stepped(void) {
  struct checkpoints *self = current();
  if (!self->has_shed)
    self->bytes_per_iteration = (tape_used() - self->step_start + self->pool.bytes + 1.0) / self->length;
  self->pool.bytes = 0, end_step_of(&self->pool);
  size_t wanted = least(most(STEP_BYTES, SNAPSHOTS_PER_STEP * snapshot_bytes(self)), budget_now(self) / 4);
  // Each step leaves a little on the tape, so they grow with their number.
  wanted = most(wanted, 64 * self->last->number);
  self->length = most(least(wanted / self->bytes_per_iteration, least(self->length, 1ul << 32) * GROWTH), 1);
  self->is_in_step = self->is_logging = false;
  if (self->last->is_dropped) llgrad_leave(&self->mark);
}

static void replay(struct checkpoints *self, struct step *step, bool may_shed) {
  self->log.used = step->logged, self->may_shed = may_shed;
  step->frame.run(&step->frame);
}

// Puts memory back as it was at the newest snapshot.
static void go_back(struct checkpoints *self) {
  for (struct page *page; (page = self->journal.top) && page->snapshot == self->snapshot; restore_top(&self->journal))
    fill_like(copy_of(&self->ends, page->address, NULL, self->loop), page, page->address);
  self->era++;
}

// Brings back the tape of the last step that has not been reversed.
NOINLINE void llgrad_recall(void) {
  struct checkpoints *self = current();
  struct step *step = self->last, *at = self->snapshot;
  self->last = step->previous;
  if (!step->is_dropped) return;
  if (!self->is_replaying) {
    size_t fitting = step->budget / 2 / most(snapshot_bytes(self), sizeof(struct page));
    self->most_snapshots = most(fitting, self->snapshots + self->fewest_snapshots / 2);
    self->is_replaying = self->is_logging = true;
    llgrad_enter(&self->mark);
  }
  // The reverse sweep has opened side shadows since the last replay, and those must stay.
  if (llgrad_tape.now.deferred != self->replayed) llgrad_enter(&self->mark);
  llgrad_leave(&self->mark);
  go_back(self);
  while (at != step) {
    size_t spare = self->most_snapshots - self->snapshots;
    for (size_t count = binomial_split(step->number - at->number + 1, spare + 1); count--; at = at->next)
      replay(self, at, at->may_shed), llgrad_leave(&self->mark);
    if (at != step) take_snapshot(self, at);
  }
  if (self->snapshot == step) self->snapshot = step->older, self->snapshots--, self->era++;
  replay(self, step, false);
  self->replayed = llgrad_tape.now.deferred;
}
