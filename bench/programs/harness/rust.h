// Stands a Rust function in for a program's own, so that the two share their inputs and their
// request. It takes the same arguments, except that each vector is a pointer and a length.
#pragma once

#include "request.h"

namespace bench {

template <class... Formals> Real rust_function(Formals...) asm("rust_function");

inline auto for_rust(Vector &x) { return std::tuple<Vector &, size_t>(x, x.size()); }
inline auto for_rust(Parameter &x) { return std::tuple<Parameter &, size_t>(x, x.value.size()); }
inline auto for_rust(int x) { return std::tuple<size_t>(x); }
inline auto for_rust(Real x) { return std::tuple(x); }

template <class T> using RustFormal = std::conditional_t<std::is_class_v<T>, const Real *, T>;

} // namespace bench
