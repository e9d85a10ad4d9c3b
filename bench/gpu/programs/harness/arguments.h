// The arguments of a workload that have derivatives, before they are placed on either side. Any
// other argument is constant: a number, or a `std::vector` that the function gets as a pointer.
#pragma once

#include <vector>

namespace bench {

using Vector = std::vector<double>;

enum class Role { input, output, scratch };

struct Numbers {
  Role role;
  Vector values;
  // The tangent of an input, or the seed of an output.
  Vector direction;
};

// The GPU's function takes a `T *` or a `T`, and its twin the same in double.
template <class T> struct Array : Numbers {};
template <class T> struct Scalar : Numbers {};

} // namespace bench
