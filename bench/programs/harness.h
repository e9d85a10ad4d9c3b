// What the benchmark's programs share: seeded inputs, timing, peak memory and a derivative check.
//
//     PROGRAM primal|gradient|check [small|large [SECONDS [GRADIENT_FILE]]]
//
// Prints one JSON object. With BENCH_PRIMAL_ONLY the derivative is never emitted, so plain clang
// builds the program.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <list>
#include <vector>

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;
template <class Result = void, class... Args> Result __enzyme_autodiff(void *, Args...);
template <class Result = void, class... Args> Result __enzyme_fwddiff(void *, Args...);

using Vector = std::vector<double>;

namespace bench {

// An input, and the shadow that its derivative is added into.
struct Parameter {
  Vector value, gradient;
};

class Harness {
public:
  Harness(int argc, char **argv)
      : mode(argc > 1 ? argv[1] : ""), gradient_file(argc > 4 ? argv[4] : nullptr) {
    const char *size = argc > 2 ? argv[2] : "large";
    char *rest = nullptr;
    budget = std::strtod(argc > 3 ? argv[3] : "1", &rest);
    is_large = same(size, "large");
    if (argc < 2 || argc > 5 || *rest || !(is_large || same(size, "small")))
      fail(usage);
  }

  // Volatile, so that no compiler specialises a program on its size.
  int size(int small, int large) const {
    volatile int chosen = is_large ? large : small;
    return chosen;
  }

  // SplitMix64, since the standard distributions differ between libraries.
  double uniform(double low, double high) {
    uint64_t z = seed += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return std::fma(high - low, double((z ^ (z >> 31)) >> 11) * 0x1p-53, low);
  }

  int index(int count) { return int(uniform(0, count)); }

  Vector data(int count, double low, double high) {
    Vector values(count);
    for (double &value : values)
      value = uniform(low, high);
    return values;
  }

  Parameter &parameter(int count, double low, double high) {
    parameters.push_back({data(count, low, high), Vector(count)});
    return parameters.back();
  }

  // `derivative` adds the gradient of `primal` into the parameters' shadows.
  template <class Primal, class Derivative> int run(Primal primal, Derivative derivative) {
    return run(primal, derivative, primal);
  }

  // For higher derivatives: `derivative` adds the gradient of `potential`, which is not timed.
  template <class Primal, class Derivative, class Potential>
  int run(Primal primal, [[maybe_unused]] Derivative derivative,
          [[maybe_unused]] Potential potential) {
    if (same(mode, "primal"))
      measure([&] { result = primal(); });
#ifndef BENCH_PRIMAL_ONLY
    else if (same(mode, "gradient"))
      measure_gradient(derivative);
    else if (same(mode, "check"))
      check(potential, derivative);
#endif
    else
      fail(usage);
    return 0;
  }

private:
  using Action = std::function<void()>;
  using Scalar = std::function<double()>;

  static constexpr const char *usage =
      "usage: PROGRAM primal|gradient|check [small|large [SECONDS [GRADIENT_FILE]]]";

  const char *mode;
  const char *gradient_file;
  double budget;
  bool is_large;
  uint64_t seed = 1;
  volatile double result = 0;
  std::list<Parameter> parameters;

  static bool same(const char *a, const char *b) { return std::strcmp(a, b) == 0; }

  [[noreturn]] static void fail(const char *message) {
    std::fprintf(stderr, "%s\n", message);
    std::exit(2);
  }

  // Through a volatile pointer, so that no work is hoisted out of a timing loop.
  static void call(const Action &action) {
    const Action *volatile opaque = &action;
    (*opaque)();
  }

  static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
  }

  // Not getrusage, whose peak starts at that of the parent process.
  static long peak_resident_bytes() {
    std::FILE *status = std::fopen("/proc/self/status", "r");
    if (!status)
      fail("cannot read /proc/self/status");
    long kibibytes = 0;
    for (char line[256]; std::fgets(line, sizeof line, status);)
      std::sscanf(line, "VmHWM: %ld", &kibibytes);
    std::fclose(status);
    return kibibytes * 1024;
  }

  static double time_batch(const Action &action, long calls) {
    double start = now();
    for (long i = 0; i < calls; i++)
      call(action);
    return now() - start;
  }

  // Warms up until a batch lasts a millisecond, then keeps the best batch within the budget.
  void measure(const Action &action) const {
    long inputs = peak_resident_bytes();
    long calls = 1;
    while (time_batch(action, calls) < 1e-3)
      calls *= 2;
    double best = HUGE_VAL, deadline = now() + budget;
    do
      best = std::min(best, time_batch(action, calls) / double(calls));
    while (now() < deadline);
    std::printf("{\"seconds\": %.6g, \"peak_bytes\": %ld}\n", best, peak_resident_bytes() - inputs);
  }

  // The gradient is taken after the timing, to expose state that leaks from one call to the next.
  void measure_gradient(const Action &derivative) {
    measure(derivative);
    if (!gradient_file)
      return;
    for (Parameter &p : parameters)
      std::fill(p.gradient.begin(), p.gradient.end(), 0.0);
    call(derivative);
    std::FILE *file = std::fopen(gradient_file, "wb");
    if (!file)
      fail("cannot create the gradient file");
    for (const Parameter &p : parameters)
      std::fwrite(p.gradient.data(), sizeof(double), p.gradient.size(), file);
    if (std::ferror(file) || std::fclose(file))
      fail("cannot write the gradient file");
  }

  // The relative error against central differences along a random direction, at the best of
  // several steps. It is 1 for a gradient that is zero or not finite.
  double difference_error(const Scalar &potential, Parameter &p) {
    const Vector origin = p.value, direction = data(int(origin.size()), -1, 1);
    auto at = [&](double step) {
      for (size_t i = 0; i < origin.size(); i++)
        p.value[i] = origin[i] + step * direction[i];
      return potential();
    };
    double slope = 0, squares = 0, error = 1;
    for (size_t i = 0; i < origin.size(); i++) {
      slope += p.gradient[i] * direction[i];
      squares += p.gradient[i] * p.gradient[i];
    }
    for (double step = 1e-4; step > 1e-9 && error > 1e-7; step /= 30) {
      double difference = (at(step) - at(-step)) / (2 * step);
      error = std::fmin(error, std::fabs(difference - slope) / std::sqrt(squares));
    }
    std::copy(origin.begin(), origin.end(), p.value.begin());
    return error;
  }

  void check(const Scalar &potential, const Action &derivative) {
    call(derivative);
    double worst = 0;
    for (Parameter &p : parameters)
      worst = std::max(worst, difference_error(potential, p));
    std::printf("{\"error\": %.3g}\n", worst);
  }
};

} // namespace bench
