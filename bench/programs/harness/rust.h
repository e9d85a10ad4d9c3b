// Stands a Rust function in for a program's own, so that the two share their inputs. twin.rs is the
// other side, and makes the request.
#pragma once

#include "request.h"

namespace bench {

struct RustArgument {
  const Real *values;
  Real *shadow;
  size_t count;

  RustArgument(Vector &x) : values(x.data()), shadow(), count(x.size()) {}
  RustArgument(Parameter &x) : values(x.value.data()), shadow(x.shadow.data()), count(x.value.size()) {}
  RustArgument(int &x) : values(), shadow(), count(x) {}
  RustArgument(Real &x) : values(&x), shadow(), count(1) {}
};

extern "C" Real rust_function(const RustArgument *), rust_derivative(const RustArgument *);

struct RustTarget {
  template <class... Args> static Real call(Args &...arguments) {
    RustArgument all[] = {arguments...};
    return rust_function(all);
  }

  template <class... Args> static Real differentiate(Args &...arguments) {
    RustArgument all[] = {arguments...};
    return rust_derivative(all);
  }
};

} // namespace bench
