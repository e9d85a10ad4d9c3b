// The launch in progress, and how messages name its parts.

position *llgrad_thread;
grid llgrad_grid;
[[gnu::aligned(1024)]] char llgrad_dynamic_shared[limit::SHARED_ON_REQUEST + GAP],
    llgrad_reserved_shared[limit::RESERVED_SHARED + GAP];

namespace {

struct Thread : position {
  // Null until it starts.
  Fiber *fiber;
  // Where it waits, and what for.
  struct site *site;
  enum purpose purpose;
  lanes mask;
  // The lanes that it met, or the votes at its barrier.
  unsigned answer;
  // What it last polled and found, and how many times it has polled.
  const void *polled;
  uint64_t found;
  unsigned polls;

  unsigned number() const { return warp * WARP_SIZE + lane; }
};

Thread threads[limit::THREADS];
struct {
  const struct kernel *kernel;
  void **arguments;
  // How many blocks have started.
  size_t blocks;
  cudaError_t outcome;
} launch;

Thread &current() { return *static_cast<Thread *>(llgrad_thread); }

size_t volume(const unsigned (&size)[3]) { return (size_t)size[0] * size[1] * size[2]; }

void set_index(unsigned (&index)[3], size_t number, const unsigned (&size)[3]) {
  for (int k = 0; k < 3; number /= size[k++]) index[k] = number % size[k];
}

void each_lane(lanes group, auto visit) {
  for (; group; group &= group - 1) visit(std::countr_zero(group));
}

std::string triple(const unsigned (&index)[3]) { return text("(%u,%u,%u)", index[0], index[1], index[2]); }

// A line of a report, which says what a thread does at a site.
std::string deed(const site &site, const std::string &what, const Thread &thread = current(),
                 size_t block = launch.blocks - 1) {
  unsigned index[3];
  set_index(index, block, llgrad_grid.size);
  return text("\n  %s: thread %s of block %s %s", site.place, triple(thread.index).c_str(), triple(index).c_str(),
              what.c_str());
}

const char *verb(const site &site) {
  const char *verbs[] = {"reads", "writes", "atomically reads", "atomically writes"};
  return verbs[site.kind & (site.kind & VOLATILE ? WRITES : WRITES | ATOMIC)];
}

std::string in_kernel(const std::string &problem) { return problem + text(" in kernel `%s`", launch.kernel->name); }

}

void llgrad_unsupported(site *site, const char *what) {
  fail(in_kernel(text("the emulator does not know `%s`", what)) + deed(*site, "reaches it"));
}
