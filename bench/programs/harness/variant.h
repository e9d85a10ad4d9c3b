// What the build chooses: the precision, and the kind of derivative.
#pragma once

#include <vector>

#ifndef BENCH_REAL
#define BENCH_REAL double
#endif
#ifndef BENCH_KIND
#define BENCH_KIND gradient
#endif

using Real = BENCH_REAL;
using Vector = std::vector<Real>;

namespace bench {

// With `none` no request is emitted, so plain clang builds the program. `value` is the value with
// the gradient.
enum class Kind { none, gradient, value, forward };
constexpr Kind kind = Kind::BENCH_KIND;

// An input. Its shadow receives the gradient, or holds the direction of forward mode.
struct Parameter {
  Vector value, shadow;
};

} // namespace bench
