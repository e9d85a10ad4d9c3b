// Writes arguments to standard output for the peers: for each, a line with its role, its NumPy type
// and its length, and then its bytes. An output gives its seed, and scratch is left out.
#pragma once

#include "arguments.h"

#include <cstdio>
#include <type_traits>

namespace bench {

template <class T> void write_record(const char *role, const std::vector<T> &values) {
  std::printf("%s %c%zu %zu\n", role, std::is_integral_v<T> ? 'i' : 'f', sizeof(T), values.size());
  std::fwrite(values.data(), sizeof(T), values.size(), stdout);
}

template <class T> void export_numbers(const Numbers &numbers) {
  bool is_input = numbers.role == Role::input;
  const Vector &values = is_input ? numbers.values : numbers.direction;
  if (numbers.role != Role::scratch)
    write_record(is_input ? "input" : "seed", std::vector<T>(values.begin(), values.end()));
}

template <class T> void export_argument(const Array<T> &x) { export_numbers<T>(x); }
template <class T> void export_argument(const Scalar<T> &x) { export_numbers<T>(x); }
template <class T> void export_argument(const std::vector<T> &x) { write_record("table", x); }
template <class T> void export_argument(const T &x) { write_record("number", std::vector{x}); }

} // namespace bench
