// Runs the threads of a launch: block by block, and each warp for as long as it can go on.
//
// A thread runs until it exits or waits. One that exits leaves its fiber to the next, so a kernel
// that never waits runs on a single stack.

namespace {

struct Warp {
  // Of the lanes that are alive: those still to run in this pass, those that wait for the next pass,
  // and those that wait for other lanes.
  lanes alive, ready, yielded, meeting;
  lanes at_barrier[limit::BARRIERS];
  // A lane may come to its next meeting before the others have read what it brought to the last.
  uint64_t bringing[WARP_SIZE], brought[WARP_SIZE];
};

struct Barrier {
  // The first to arrive.
  Thread *first;
  unsigned count, votes;
};

Warp all_warps[limit::THREADS / WARP_SIZE], *warp;
std::span<Warp> warps;
Barrier barriers[limit::BARRIERS];
// The polls that have found nothing new, since anything last happened.
size_t vain_polls;

Thread *threads_of(const Warp &warp) { return &threads[(&warp - all_warps) * WARP_SIZE]; }

bool start_block() {
  if (launch.blocks == volume(llgrad_grid.size)) return false;
  set_index(llgrad_grid.block, launch.blocks++, llgrad_grid.size);
  size_t left = volume(llgrad_grid.block_size);
  for (Warp &warp : warps) {
    warp.alive = warp.ready = left < WARP_SIZE ? (1u << left) - 1 : ~0u;
    left -= WARP_SIZE;
  }
  for (const variable &shared : std::span(launch.kernel->shared, launch.kernel->shared_count))
    memset(shared.start, POISON, shared.size);
  memset(llgrad_dynamic_shared, POISON, llgrad_grid.dynamic_shared);
  order_new_block();
  return true;
}

// Ends the meetings to which every lane has come, or else those that wait for no lane in particular.
lanes end_meetings(Warp &warp, bool of_convergence) {
  Thread *own = threads_of(warp);
  lanes released = 0;
  for (lanes rest = warp.meeting, group; rest; rest &= ~group) {
    const Thread &first = own[std::countr_zero(rest)];
    group = 0;
    each_lane(rest, [&](int lane) {
      bool is_same = of_convergence ? own[lane].site == first.site : own[lane].mask == first.mask;
      group |= lanes(is_same && own[lane].purpose == first.purpose) << lane;
    });
    if (first.purpose == CONVERGE ? !of_convergence : group != (first.mask & warp.alive)) continue;
    each_lane(group, [&](int lane) { own[lane].answer = group, warp.brought[lane] = warp.bringing[lane]; });
    if (first.purpose == SYNCHRONISE) order_lanes(first.warp, group, group == warp.alive);
    released |= group;
  }
  warp.meeting &= ~released;
  return released || of_convergence ? released : end_meetings(warp, true);
}

// Threads that have exited count as having arrived.
void end_barrier(unsigned id) {
  auto has_arrived = [&](const Warp &warp) { return warp.at_barrier[id] == warp.alive; };
  size_t arrived = std::ranges::count_if(warps, [&](const Warp &warp) { return warp.alive && has_arrived(warp); });
  Barrier &barrier = barriers[id];
  if (!std::ranges::all_of(warps, has_arrived) && !(barrier.count && arrived * WARP_SIZE >= barrier.count)) return;
  for (Warp &warp : warps) {
    if (!has_arrived(warp)) continue;
    each_lane(warp.alive, [&](int lane) { threads_of(warp)[lane].answer = barrier.votes; });
    warp.ready |= std::exchange(warp.at_barrier[id], 0);
  }
  barrier = {};
  order_block();
}

[[noreturn]] void report_deadlock() {
  std::string report = in_kernel("deadlock");
  std::vector<const site *> named;
  for (const Warp &warp : warps)
    each_lane(warp.alive, [&](int lane) {
      const Thread &thread = threads_of(warp)[lane];
      if (std::ranges::count(named, thread.site)) return;
      named.push_back(thread.site);
      std::string whom = warp.meeting >> lane & 1 ? text("for the lanes 0x%08x", thread.mask) : "at a barrier";
      report += deed(*thread.site, "waits " + whom, thread);
    });
  fail(report);
}

// Follows a pass over a warp. Says whether the launch goes on.
bool advance() {
  lanes released = warp->meeting ? end_meetings(*warp, false) : 0, yielded = std::exchange(warp->yielded, 0);
  warp->ready = released | yielded;
  if ((released && !yielded) || ++warp < warps.data() + warps.size()) return true;
  warp = all_warps;
  for (unsigned id = 0; id < limit::BARRIERS; id++)
    if (barriers[id].first) end_barrier(id);
  if (std::ranges::any_of(warps, &Warp::ready)) return true;
  if (std::ranges::any_of(warps, &Warp::alive)) report_deadlock();
  return start_block();
}

// Passes control to the next thread, or to the host after the last.
void run_next() {
  while (!warp->ready)
    if (!advance()) return switch_to(host_fiber);
  Thread &next = threads_of(*warp)[std::countr_zero(warp->ready)];
  warp->ready &= warp->ready - 1;
  llgrad_thread = &next;
  if (!next.fiber) next.fiber = idle.back(), idle.pop_back();
  if (next.fiber != running) switch_to(*next.fiber);
}

// Returns when the fiber has another thread to start.
void end_thread() {
  warp->alive &= ~(1u << current().lane);
  idle.push_back(std::exchange(current().fiber, nullptr));
  current().polled = nullptr;
  vain_polls = 0;
  run_next();
}

void run_threads() {
  for (;; end_thread()) launch.kernel->start(launch.arguments);
}

cudaError_t run_grid(const kernel &kernel, const grid &grid, void **arguments) {
  launch = {&kernel, arguments};
  llgrad_grid = grid;
  size_t size = volume(grid.block_size);
  warps = {warp = all_warps, (size + WARP_SIZE - 1) / WARP_SIZE};
  for (unsigned k = 0; k < size; k++) {
    threads[k] = {{.lane = k % WARP_SIZE, .warp = k / WARP_SIZE, .brought = all_warps[k / WARP_SIZE].brought}};
    set_index(threads[k].index, k, grid.block_size);
  }
  if (idle.empty()) reset_fibers();
  add_region(llgrad_dynamic_shared, grid.dynamic_shared, SHARED);
  add_region(llgrad_reserved_shared, limit::RESERVED_SHARED, SHARED, "reserved");
  counts.launches++;
  counts.threads += size * volume(grid.size);
  order_launch();
  start_block();
  run_next();
  return launch.outcome;
}

// Ends the launch from within one of its threads.
void abandon(cudaError_t outcome) {
  launch.outcome = outcome;
  std::ranges::fill(all_warps, Warp{});
  std::ranges::fill(barriers, Barrier{});
  idle.clear();
  switch_to(host_fiber);
}

unsigned wait_among(lanes &waiting, site *site) {
  Thread &thread = current();
  thread.site = site;
  waiting |= 1u << thread.lane;
  run_next();
  return thread.answer;
}

}

void llgrad_yield() { wait_among(warp->yielded, nullptr); }

void llgrad_exit() {
  end_thread();
  start_fiber(*running);
}

lanes llgrad_meet(site *site, purpose purpose, lanes mask, uint64_t value) {
  Thread &thread = current();
  if (!(mask >> thread.lane & 1))
    fail(in_kernel("invalid mask") + deed(*site, text("is not among the lanes 0x%08x that it names", mask)));
  thread.purpose = purpose;
  thread.mask = mask;
  warp->bringing[thread.lane] = value;
  return wait_among(warp->meeting, site);
}

unsigned llgrad_barrier(site *site, unsigned id, unsigned count, bool is_aligned, bool vote) {
  if (id >= limit::BARRIERS) fail(in_kernel("invalid barrier") + deed(*site, text("names barrier %u", id)));
  Barrier &barrier = barriers[id];
  if (!barrier.first) barrier = {&current(), count};
  else if (is_aligned && !count && barrier.first->site != site)
    fail(in_kernel("divergent barrier") + deed(*barrier.first->site, "waits at one barrier", *barrier.first) +
         deed(*site, "waits at another"));
  barrier.votes += vote;
  return wait_among(warp->at_barrier[id], site);
}

void llgrad_trap(site *site) {
  say("error: " + in_kernel("trap") + deed(*site, "stops the launch"));
  abandon(cudaErrorLaunchFailure);
}

void llgrad_assertion(const char *condition, const char *file, unsigned line, const char *function) {
  const unsigned *block = llgrad_grid.block, *thread = current().index;
  say(text("%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.", file, line, function, block[0],
           block[1], block[2], thread[0], thread[1], thread[2], condition));
  abandon(cudaErrorAssert);
}
