// Checks each access that a kernel makes, and explains the faults that the processor finds.

namespace {

[[noreturn]] void report_access(const site &site, size_t size, const std::string &where) {
  fail(in_kernel("invalid access") + deed(site, text("%s %zu bytes %s", verb(site), size, where.c_str())));
}

[[noreturn]] void report_stray(const site &site, const char *address, size_t size) {
  auto distance = [&](const Region &region) {
    return address < region.start ? region.start - address : address - (region.start + region.size);
  };
  auto near = std::ranges::min_element(regions, {}, [&](auto &entry) { return distance(entry.second); });
  const Region &region = near->second;
  if (distance(region) > (region.name || region.space == SHARED ? 1024 : (long)GAP / 2))
    report_access(site, size, text("at %p, which is not device memory: it is the host's, or was freed", address));
  report_access(site, size, text("out of bounds, at byte %td of ", address - region.start) + region.title());
}

[[gnu::noinline]] void find_region(site &site, const char *address, size_t size) {
  if (!site.number) site.number = sites.size(), sites.push_back(&site);
  site.region = region_before(address);
  if (!site.region || !site.region->holds(address, size)) report_stray(site, address, size);
  if (site.region->space == CONSTANT && site.kind & WRITES) report_access(site, size, "of constant memory");
}

// Lets other threads run if this one may be waiting for them. Volatile accesses always do, which
// keeps the lanes of a warp in step, as old code expects.
void poll(site &site, const char *address, size_t size) {
  constexpr size_t PATIENCE = 1 << 24, TURN = 1024;
  Thread &thread = current();
  uint64_t found = 0;
  memcpy(&found, address, std::min(size, sizeof found));
  bool is_vain = thread.polled == address && thread.found == found;
  thread.polled = address, thread.found = found;
  vain_polls = is_vain ? vain_polls + 1 : 0;
  if (vain_polls > PATIENCE)
    fail(in_kernel("deadlock") + deed(site, "waits for a write that does not come; blocks run one after another"));
  if (is_vain || site.kind & VOLATILE || ++thread.polls % TURN == 0) llgrad_yield();
}

struct sigaction earlier_handler;

void on_fault(int signal, siginfo_t *fault, void *) {
  if (running != &host_fiber)
    fail(in_kernel(running->holds(fault->si_addr) ? "stack overflow" : text("invalid access at %p", fault->si_addr)));
  if (Region *region = region_at(fault->si_addr); region && region->is_closed)
    fail(text("host code touches device memory, at byte %td of ", (char *)fault->si_addr - region->start) +
         region->title());
  sigaction(signal, &earlier_handler, nullptr);
}

[[gnu::constructor(101)]] void catch_faults() {
  static char stack[64 << 10];
  stack_t alternative{.ss_sp = stack, .ss_size = sizeof stack};
  sigaltstack(&alternative, nullptr);
  struct sigaction handler{};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &handler, &earlier_handler);
}

}

void llgrad_access(site *site, char *address, size_t size, const char *value) {
  if (!(checking || site->kind & ATOMIC) || running->holds(address) || !size) return;
  if (!site->region || !site->region->holds(address, size)) find_region(*site, address, size);
  if ((uintptr_t)address & (site->alignment - 1))
    report_access(*site, size, text("at an address that is not a multiple of %ld", site->alignment));
  Region &region = *site->region;
  open_region(region);
  if (site->kind & ATOMIC) {
    counts.global_atomics += site->kind & UPDATES && region.space != SHARED;
    if (site->kind & (POLLS | VOLATILE)) poll(*site, address, size);
    if (site->kind & POLLS) order_fences();
  }
  if (checking && region.space != CONSTANT) check_for_races(*site, region, address - region.start, size, value);
}

void llgrad_access_local(site *site, char *address, size_t size, char *variable, size_t extent) {
  if (size_t offset = address - variable; checking && size && (offset > extent || size > extent - offset))
    report_access(*site, size, text("out of bounds, at byte %td of a local variable of %zu bytes", offset, extent));
}
