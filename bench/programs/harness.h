// What the benchmark's programs share: seeded inputs, and a command line that prints JSON.
//
//     PROGRAM primal [small|large [SECONDS]]
//     PROGRAM gradient|value|forward [small|large [SECONDS [FILE]]]    whichever it was built for
//     PROGRAM check [small|large [TOLERANCE [FILE]]]
//
// The second form writes the derivative to FILE. The third checks that, or else its own.
#pragma once

#include "harness/check.h"
#include "harness/rust.h"

#include <cstring>

namespace bench {

class Harness : public Random {
public:
  Harness(int argc, char **argv)
      : Random(1), mode(argc > 1 ? argv[1] : ""), file(argc > 4 ? argv[4] : nullptr) {
    const char *size = argc > 2 ? argv[2] : "large";
    char *rest = nullptr;
    limit = std::strtod(argc > 3 ? argv[3] : same(mode, "check") ? "1e-7" : "1", &rest);
    is_large = same(size, "large");
    if (argc < 2 || argc > 5 || *rest || !(is_large || same(size, "small")))
      fail(usage);
  }

  // Volatile, so that no compiler specialises a program on its size.
  int size(int small, int large) const {
    volatile int chosen = is_large ? large : small;
    return chosen;
  }

  Parameter &parameter(int count, double low, double high) {
    inputs += count;
    parameters.push_back({data(count, low, high), Vector(count)});
    return parameters.back();
  }

  // Benchmarks `function(arguments...)`, with respect to the arguments that are `Parameter`s.
  template <auto function, class... Args> int run(Args &...arguments) {
#ifdef BENCH_RUST
    return run_target<RustTarget>(arguments...);
#else
    return run_target<Target<function>>(arguments...);
#endif
  }

  // For a program that writes its own requests. `derivative` does as `Target::differentiate` does.
  // It differentiates `potential` if there is one, which is not timed, and otherwise `primal`.
  template <class Derivative>
  int run(const Action &primal, [[maybe_unused]] Derivative derivative,
          const Action &potential = {}) {
    Action request;
    if constexpr (kind != Kind::none)
      request = derivative;
    dispatch(primal, request, potential ? potential : primal);
    return 0;
  }

private:
  static constexpr const char *usage =
      "usage: PROGRAM primal|KIND|check [small|large [SECONDS|TOLERANCE [FILE]]]\n"
      "KIND is whichever of gradient, value and forward the program was built for";

  const char *mode;
  const char *file;
  double limit;
  bool is_large;
  size_t inputs = 0;
  std::list<Parameter> parameters;

  static bool same(const char *a, const char *b) { return std::strcmp(a, b) == 0; }

  template <class Target, class... Args> int run_target(Args &...arguments) {
    return run([&] { return Target::call(arguments...); },
               [&] { return Target::differentiate(arguments...); });
  }

  // The same code in every build, so that executables differ in size by their derivatives alone.
  [[gnu::noinline, clang::optnone]] void dispatch(const Action &primal, const Action &request,
                                                  const Action &potential) {
    const char *const kinds[] = {"", "gradient", "value", "forward"};
    if (same(mode, "primal")) {
      print(measure(primal, limit));
    } else if (request && same(mode, kinds[int(kind)])) {
      reset_shadows();
      print(measure(request, limit));
      // After the timing, to expose state that leaks from one call to the next.
      if (file)
        evaluate(request).write(file);
    } else if (same(mode, "check") && (file || request)) {
      Derivative derivative = file ? Derivative::read(file, inputs) : evaluate(request);
      std::printf("{\"error\": %.3g}\n", Checker{parameters, potential, limit}.error(derivative));
    } else {
      fail(usage);
    }
  }

  void print(Timing timing) const {
    std::printf("{\"seconds\": %.6g, \"peak_bytes\": %ld, \"inputs\": %zu}\n", timing.seconds,
                timing.peak_bytes, inputs);
  }

  void reset_shadows() {
    if (kind == Kind::forward)
      return set_direction(parameters);
    for (Parameter &p : parameters)
      std::fill(p.shadow.begin(), p.shadow.end(), 0);
  }

  Derivative evaluate(const Action &request) {
    reset_shadows();
    Derivative derivative{kind, double(call(request)), {}};
    if (kind != Kind::forward)
      for (const Parameter &p : parameters)
        derivative.gradient.insert(derivative.gradient.end(), p.shadow.begin(), p.shadow.end());
    return derivative;
  }
};

} // namespace bench
