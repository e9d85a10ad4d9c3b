// Stacks on which threads can wait. `swapcontext` makes a system call, so contexts only start them.

namespace {

struct Fiber {
  // A thread may have 512 KiB of local memory.
  static constexpr size_t STACK = 1 << 20, GUARD = 64 << 10;

  char *stack;
  bool has_started;
  jmp_buf context;

  bool holds(const void *address) const { return (uintptr_t)address - (uintptr_t)stack < STACK; }
};

Fiber host_fiber{.has_started = true}, fibers[limit::THREADS], *running = &host_fiber;
// Those that hold no thread.
EARLY std::vector<Fiber *> idle;

// What every fiber does.
void run_threads();

[[gnu::noinline]] void start_fiber(Fiber &fiber) {
  if (!fiber.stack && !(fiber.stack = map_pages(Fiber::STACK))) fail("the emulator has no memory for a stack");
  mprotect(fiber.stack, Fiber::GUARD, PROT_NONE);
  fiber.has_started = true;
  static ucontext_t context;
  getcontext(&context);
  // The tops differ, or they would all compete for the same sets of the cache.
  context.uc_stack = {.ss_sp = fiber.stack, .ss_size = Fiber::STACK - (&fiber - fibers) % 128 * 448};
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

void switch_to(Fiber &fiber) {
  if (_setjmp(std::exchange(running, &fiber)->context)) return;
  if (fiber.has_started) _longjmp(fiber.context, 1);
  start_fiber(fiber);
}

// Makes every fiber idle, whatever it was doing.
void reset_fibers() {
  idle.clear();
  for (size_t k = limit::THREADS; k--;) {
    fibers[k].has_started = false;
    idle.push_back(&fibers[k]);
  }
}

}
