// A function with its arguments in the memory of one side, and the requests for its derivatives.
#pragma once

#include "variable.h"

#include <functional>
#include <list>
#include <llgrad.hpp>
#include <tuple>

namespace bench {

using Action = std::function<void()>;
// One entry for each input, or for each output.
using Vectors = std::vector<Vector>;

template <class T> struct ByPointer { T *primal, *shadow; };
template <class T> struct ByValue { T *primal, *shadow; };

// An argument as the function takes it,
template <class T> T plain(const T &constant) { return constant; }
template <class T> T *plain(ByPointer<T> x) { return x.primal; }
template <class T> T plain(ByValue<T> x) { return *x.primal; }

// as a request takes it,
template <class T> auto marked(const T &constant) { return llgrad::constant(constant); }
template <class T> auto marked(ByPointer<T> x) { return llgrad::duplicated(x.primal, x.shadow); }
template <class T> auto marked(ByValue<T> x) { return llgrad::duplicated(*x.primal, *x.shadow); }

// and as a hand-written adjoint takes it.
template <class T> auto paired(const T &constant) { return std::tuple(constant); }
template <class T> auto paired(ByPointer<T> x) { return std::tuple(x.primal, x.shadow); }
template <class T> auto paired(ByValue<T> x) { return std::tuple(*x.primal, x.shadow); }

class Instance {
public:
  // Those that the side does not have are empty.
  Action primal, reverse, forward, by_hand;

  template <Side on, auto function, auto adjoint = nullptr, class... Args>
  static Instance of(const Args &...arguments) {
    Instance instance(on);
    auto bind = [&](auto... placed) {
      instance.primal = [=] { function(plain(placed)...); };
      instance.reverse = [=] { llgrad::reverse(function, marked(placed)...); };
      if constexpr (on == Side::gpu)
        instance.forward = [=] { llgrad::forward(function, marked(placed)...); };
      if constexpr (!std::is_null_pointer_v<decltype(adjoint)>)
        instance.by_hand = [=] { std::apply(adjoint, std::tuple_cat(paired(placed)...)); };
    };
    std::apply(bind, std::tuple{instance.place<on>(arguments)...});
    return instance;
  }

  // Runs an action on fresh arguments.
  void evaluate(const Action &action, Mode mode = Mode::reverse, double step = 0) {
    for (Variable &variable : variables)
      variable.reset(mode, step);
    run(action);
  }

  void run(const Action &action) {
    action();
    finish(side);
  }

  // Reverse mode uses up its seeds.
  void reset_shadows() {
    for (Variable &variable : variables)
      variable.reset_shadow();
    finish(side);
  }

  Vectors outputs() const { return collect(Role::output, &Variable::values); }
  Vectors tangents() const { return collect(Role::output, &Variable::derivatives); }
  Vectors gradient() const { return collect(Role::input, &Variable::derivatives); }
  Vectors directions(Role role) const {
    return collect(role, [](const Variable &variable) { return variable.numbers.direction; });
  }

  bool is_float() const { return variables.front().is_float; }

private:
  Side side;
  std::list<Variable> variables;
  std::list<Memory> tables;

  explicit Instance(Side side) : side(side) {}

  Vectors collect(Role role, const std::function<Vector(const Variable &)> &part) const {
    Vectors all;
    for (const Variable &variable : variables)
      if (variable.numbers.role == role)
        all.push_back(part(variable));
    return all;
  }

  template <Side on, class T> using Real = std::conditional_t<on == Side::gpu, T, double>;

  template <template <class> class Form, class T> Form<T> add(const Numbers &numbers, Side home) {
    Variable &variable = variables.emplace_back(numbers, home, std::is_same_v<T, float>);
    return {variable.primal.as<T>(), variable.shadow.as<T>()};
  }

  template <Side on, class T> auto place(const Array<T> &x) {
    return add<ByPointer, Real<on, T>>(x, on);
  }
  template <Side on, class T> auto place(const Scalar<T> &x) {
    return add<ByValue, Real<on, T>>(x, Side::cpu);
  }
  template <Side on, class T> T place(const T &constant) { return constant; }
  template <Side on, class T> const T *place(const std::vector<T> &table) {
    Memory &memory = tables.emplace_back(on, table.size() * sizeof(T));
    memory.write(table.data());
    return memory.as<const T>();
  }
};

} // namespace bench
