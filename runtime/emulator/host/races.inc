// Finds two accesses to one place, by different threads, of which one writes and neither is ordered first.
//
// Blocks run one after another, and one clock ticks whenever threads synchronise. So the time of an
// earlier access tells its launch, its block, and the barriers that have come since.

// An access. All zeros is one before every launch.
struct Stamp {
  uint64_t time : 35, thread : 10, site : 18;
  // Whether several threads wrote this same value, so that each may read it.
  uint64_t is_agreed : 1;
};

namespace {

// The accesses before each of these times are ordered before the present one.
struct {
  uint64_t now;
  // Any thread's: those of earlier launches, and those that a fence and an atomic have handed over.
  uint64_t grid;
  // Those of the block, of each warp, and of each lane as each thread of its warp knows it.
  uint64_t block, warp[limit::THREADS / WARP_SIZE], lane[limit::THREADS][WARP_SIZE];
} horizon;
uint64_t launch_start, last_fence;
EARLY std::vector<uint64_t> block_starts;

void order_launch() {
  if (horizon.now >> 34) {
    for (auto &[_, region] : regions) region.history = {};
    memset(&horizon, 0, sizeof horizon);
  }
  launch_start = last_fence = ++horizon.now;
  block_starts.clear();
}

void order_new_block() {
  block_starts.push_back(horizon.block = ++horizon.now);
  horizon.grid = launch_start;
}

void order_block() { horizon.block = ++horizon.now; }

void order_lanes(unsigned warp, lanes group, bool is_whole) {
  horizon.now++;
  if (is_whole) return void(horizon.warp[warp] = horizon.now);
  auto *known = &horizon.lane[warp * WARP_SIZE];
  for (int other = 0; other < WARP_SIZE; other++) {
    uint64_t latest = group >> other & 1 ? horizon.now : 0;
    each_lane(group, [&](int lane) { latest = std::max(latest, known[lane][other]); });
    each_lane(group, [&](int lane) { known[lane][other] = latest; });
  }
}

// A block that polls is taken to have heard from every fence so far. That can hide a race, but invents none.
void order_fences() { horizon.grid = last_fence; }

bool is_ordered(Stamp earlier, const Region &region) {
  if (earlier.time < horizon.grid) return true;
  if (earlier.time < block_starts.back()) return region.space == SHARED;
  const Thread &thread = current();
  if (earlier.time < horizon.block || earlier.thread == thread.number()) return true;
  return earlier.thread / WARP_SIZE == thread.warp &&
         earlier.time < std::max(horizon.warp[thread.warp], horizon.lane[thread.number()][earlier.thread % WARP_SIZE]);
}

History::Cells new_cells(const Region &region, int shift) {
  History::Cells cells((Stamp *)calloc((region.size >> shift) + 1, sizeof(Stamp)));
  if (!cells) fail("the emulator has no memory left to look for races; set LLGRAD_EMULATOR_CHECKS=0");
  return cells;
}

// Cells start large, and are split to suit the smallest access.
[[gnu::noinline]] void split_cells(Region &region, int shift) {
  for (History::Cells &plane : region.history.planes) {
    if (!plane) continue;
    History::Cells finer = new_cells(region, shift);
    for (size_t k = 0; k <= region.size >> shift; k++) finer[k] = plane[k >> (region.history.shift - shift)];
    plane = std::move(finer);
  }
  region.history.shift = shift;
}

// The present access, to one cell.
struct Visit {
  const struct site &site;
  Region &region;
  size_t cell;

  // The access that a plane holds, if that is not ordered before this one.
  Stamp *rival(int plane) const {
    Stamp *cells = region.history.planes[plane].get();
    return cells && !is_ordered(cells[cell], region) ? &cells[cell] : nullptr;
  }

  void record(int plane) const {
    History::Cells &cells = region.history.planes[plane];
    if (!cells) cells = new_cells(region, region.history.shift);
    cells[cell] = {horizon.now, current().number(), (uint64_t)site.number};
  }

  // Two threads are enough to keep: no third is both of them.
  void record_in_pair(int first) const { record(first + !!rival(first)); }

  void check_pair(int first) const {
    for (int plane : {first, first + 1})
      if (Stamp *other = rival(plane); other && !(site.kind & sites[other->site]->kind & ATOMIC)) report(*other);
  }

  [[noreturn, gnu::cold]] void report(Stamp other) const {
    size_t block = std::ranges::upper_bound(block_starts, (uint64_t)other.time) - block_starts.begin() - 1;
    const struct site &earlier = *sites[other.site];
    fail(in_kernel("data race") + text(", at byte %zu of ", cell << region.history.shift) + region.title() +
         deed(earlier, verb(earlier), threads[other.thread], block) + deed(site, verb(site)));
  }

  bool is_unchanged_by(const char *value) const {
    std::span bytes(region.start + (cell << region.history.shift), 1 << region.history.shift);
    if (site.kind & FILLS) return std::ranges::all_of(bytes, [&](char byte) { return byte == *value; });
    return !memcmp(bytes.data(), value, bytes.size());
  }

  void check(const char *value) const {
    bool is_atomic = site.kind & ATOMIC, writes = site.kind & WRITES;
    if (Stamp *write = rival(History::WRITE)) {
      if (value && is_unchanged_by(value)) return void(write->is_agreed = true);
      if (writes || !write->is_agreed) report(*write);
    }
    if (writes) check_pair(History::READ);
    if (!is_atomic) check_pair(History::UPDATE);
    if (writes && !is_atomic) record(History::WRITE);
    else record_in_pair(writes ? History::UPDATE : History::READ);
  }
};

void check_for_races(const site &site, Region &region, size_t offset, size_t size, const char *value) {
  int &shift = region.history.shift;
  if (int fitting = std::countr_zero(offset | size); fitting < shift) split_cells(region, fitting);
  for (size_t done = 0; done < size; done += 1 << shift)
    Visit{site, region, (offset + done) >> shift}.check(value && !(site.kind & FILLS) ? value + done : value);
}

}

void llgrad_fence() { last_fence = ++horizon.now; }
