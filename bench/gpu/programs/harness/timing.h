// Times a function and its gradient, and gives the figures as JSON.
#pragma once

#include "check.h"

#include <chrono>
#include <sstream>
#include <utility>

namespace bench {

inline double seconds_of(const Action &action) {
  auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The best wall time of several calls, after one to warm up.
inline double best_seconds(Instance &instance, const Action &action) {
  constexpr int most_calls = 50;
  constexpr double most_seconds = 0.5;
  instance.evaluate(action);
  double best = HUGE_VAL, spent = 0;
  for (int calls = 0; calls < most_calls && spent < most_seconds; calls++) {
    instance.reset_shadows();
    double seconds = seconds_of([&] { instance.run(action); });
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

// The norms, one for each input, show whether two tools computed the same gradient.
inline std::string time_instance(Instance instance) {
  std::ostringstream json;
  json << "{\"primal\": " << best_seconds(instance, instance.primal);
  if (instance.by_hand)
    json << ", \"by_hand\": " << best_seconds(instance, instance.by_hand);
  json << ", \"gradient\": " << best_seconds(instance, instance.reverse) << ", \"norms\": [";
  const char *separator = "";
  for (const Vector &input : instance.gradient()) {
    if (!std::isfinite(norm(input)))
      fail("the gradient is not finite");
    json << std::exchange(separator, ", ") << norm(input);
  }
  return json.str() + "]}";
}

} // namespace bench
