// Compares the GPU's results with its twin's, and the twin's gradient with central differences.
#pragma once

#include "instance.h"

#include <cmath>
#include <numeric>
#include <sstream>

namespace bench {

inline double dot(const Vector &a, const Vector &b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline double dot(const Vectors &a, const Vectors &b) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); k++)
    sum += dot(a[k], b[k]);
  return sum;
}

inline double norm(const Vector &a) { return std::sqrt(dot(a, a)); }

inline Vector difference(Vector a, const Vector &b, double divisor) {
  for (size_t i = 0; i < a.size(); i++)
    a[i] = (a[i] - b[i]) / divisor;
  return a;
}

// The tangents of the outputs, without llgrad.
inline Vectors central_differences(Instance &twin) {
  constexpr double step = 1e-6;
  auto outputs_at = [&](double offset) {
    twin.evaluate(twin.primal, Mode::forward, offset);
    return twin.outputs();
  };
  Vectors tangents = outputs_at(step), behind = outputs_at(-step);
  for (size_t k = 0; k < tangents.size(); k++)
    tangents[k] = difference(tangents[k], behind[k], 2 * step);
  return tangents;
}

// Prints the relative error of each argument, and says whether all are small. NaN is not.
inline bool agree(const char *subject, const Vectors &got, const Vectors &want, double tolerance) {
  bool all = true;
  std::ostringstream errors;
  errors.precision(1);
  for (size_t k = 0; k < want.size(); k++) {
    double error = norm(difference(got[k], want[k], norm(want[k])));
    errors << ' ' << error;
    all &= error <= tolerance;
  }
  std::fprintf(stderr, "%s: %s, off by%s\n", all ? "ok" : "error", subject, errors.str().c_str());
  return all;
}

inline bool check(Instance gpu, Instance twin) {
  double tolerance = gpu.is_float() ? 1e-3 : 1e-6;
  Vectors tangents = central_differences(twin);
  twin.evaluate(twin.reverse);
  Vectors outputs = twin.outputs(), gradient = twin.gradient();
  double slope = dot(gradient, twin.directions(Role::input));
  double wanted_slope = dot(tangents, twin.directions(Role::output));
  bool all = agree("the twin's gradient", {{slope}}, {{wanted_slope}}, tolerance);

  gpu.evaluate(gpu.primal);
  all &= agree("outputs", gpu.outputs(), outputs, tolerance);
  if (gpu.by_hand) {
    gpu.evaluate(gpu.by_hand);
    all &= agree("outputs by hand", gpu.outputs(), outputs, tolerance);
    all &= agree("gradient by hand", gpu.gradient(), gradient, tolerance);
  }
  gpu.evaluate(gpu.forward, Mode::forward);
  all &= agree("outputs in forward mode", gpu.outputs(), outputs, tolerance);
  all &= agree("tangents", gpu.tangents(), tangents, tolerance);
  gpu.evaluate(gpu.reverse);
  all &= agree("outputs in reverse mode", gpu.outputs(), outputs, tolerance);
  all &= agree("gradient", gpu.gradient(), gradient, tolerance);
  return all;
}

} // namespace bench
