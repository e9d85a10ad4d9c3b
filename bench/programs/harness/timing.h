// Measures the time and the memory of a call.
#pragma once

#include "variant.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>

namespace bench {

using Action = std::function<Real()>;

[[noreturn]] inline void fail(const char *message) {
  std::fprintf(stderr, "%s\n", message);
  std::exit(2);
}

// Through a volatile pointer, so that no work is hoisted out of a timing loop.
inline Real call(const Action &action) {
  const Action *volatile opaque = &action;
  return (*opaque)();
}

inline double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
}

// Not getrusage, whose peak starts at that of the parent process.
inline long peak_resident_bytes() {
  std::FILE *status = std::fopen("/proc/self/status", "r");
  if (!status)
    fail("cannot read /proc/self/status");
  long kibibytes = 0;
  for (char line[256]; std::fgets(line, sizeof line, status);)
    std::sscanf(line, "VmHWM: %ld", &kibibytes);
  std::fclose(status);
  return kibibytes * 1024;
}

inline double time_batch(const Action &action, long calls) {
  double start = now();
  for (long i = 0; i < calls; i++)
    call(action);
  return now() - start;
}

struct Timing {
  double seconds;
  long peak_bytes;
};

// Warms up until a batch lasts a millisecond, then keeps the best batch within the budget.
inline Timing measure(const Action &action, double budget) {
  long inputs = peak_resident_bytes();
  long calls = 1;
  while (time_batch(action, calls) < 1e-3)
    calls *= 2;
  double best = HUGE_VAL, deadline = now() + budget;
  do
    best = std::min(best, time_batch(action, calls) / double(calls));
  while (now() < deadline);
  return {best, peak_resident_bytes() - inputs};
}

} // namespace bench
