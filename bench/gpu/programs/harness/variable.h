// An argument and its shadow in the memory of one side, read and written as doubles.
#pragma once

#include "arguments.h"
#include "memory.h"

namespace bench {

enum class Mode { reverse, forward };

class Variable {
public:
  const Numbers &numbers;
  const bool is_float;
  Memory primal, shadow;

  Variable(const Numbers &numbers, Side side, bool is_float)
      : numbers(numbers), is_float(is_float), primal(side, bytes()), shadow(side, bytes()),
        first_shadow(side, bytes()) {}

  Vector values() const { return read(primal); }
  Vector derivatives() const { return read(shadow); }

  // Sets the values, with an input moved by `step` along its direction, and the shadow.
  void reset(Mode mode, double step) {
    Vector moved = numbers.values;
    if (numbers.role == Role::input)
      for (size_t i = 0; i < moved.size(); i++)
        moved[i] += step * numbers.direction[i];
    write(primal, moved);
    Role seeded = mode == Mode::forward ? Role::input : Role::output;
    write(first_shadow, numbers.role == seeded ? numbers.direction : Vector(moved.size()));
    reset_shadow();
  }

  void reset_shadow() { shadow.write(first_shadow.as<void>()); }

private:
  Memory first_shadow;

  size_t bytes() const {
    return numbers.values.size() * (is_float ? sizeof(float) : sizeof(double));
  }

  void write(Memory &to, const Vector &from) const {
    if (is_float)
      to.write(std::vector<float>(from.begin(), from.end()).data());
    else
      to.write(from.data());
  }

  Vector read(const Memory &from) const {
    return is_float ? read<float>(from) : read<double>(from);
  }

  template <class T> Vector read(const Memory &from) const {
    std::vector<T> contents(numbers.values.size());
    from.read(contents.data());
    return Vector(contents.begin(), contents.end());
  }
};

} // namespace bench
