// Turns a function and its arguments into a plain call, or into the request that a user would
// write: one call in Enzyme's convention, which names the function and the markers directly.
//
// A `Parameter` is active and anything else is constant. The function's signature says whether a
// vector goes as a pointer, as a reference or as its one element.
#pragma once

#include "variant.h"

#include <tuple>
#include <type_traits>

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out, enzyme_primal_return;
template <class Result = void, class... Args> Result __enzyme_autodiff(void *, Args...);
template <class Result = void, class... Args> Result __enzyme_fwddiff(void *, Args...);

namespace bench {

template <class T> constexpr bool is_active = std::is_same_v<T, Parameter>;

// What a function's parameter of type `Formal` is given for `argument`.
template <class Formal, class T> decltype(auto) pass(T &argument) {
  if constexpr (is_active<T>)
    return pass<Formal>(argument.value);
  else if constexpr (std::is_convertible_v<T &, Formal>)
    return static_cast<Formal>(argument);
  else if constexpr (std::is_pointer_v<Formal>)
    return argument.data();
  else
    return Formal(argument[0]);
}

// The operands of a request. For either type, `operand.value` is the expression to write.
template <int &name> struct Marker {
  static constexpr int &value = name;
};
template <class T> struct Operand {
  T value;
};

template <class Formal, class T> auto operand(T &argument) {
  if constexpr (std::is_reference_v<Formal>)
    return Operand<std::remove_reference_t<Formal> *>{&pass<Formal>(argument)};
  else
    return Operand<Formal>{pass<Formal>(argument)};
}

// Whether reverse mode returns this argument's adjoint.
template <class Formal, class T>
constexpr bool is_out = is_active<T> && std::is_same_v<Formal, Real>;

template <class Formal, class T> auto operands(T &argument) {
  auto primal = operand<Formal>(argument);
  if constexpr (!is_active<T>)
    return std::tuple(Marker<enzyme_const>(), primal);
  else if constexpr (is_out<Formal, T> && kind != Kind::forward)
    return std::tuple(Marker<enzyme_out>(), primal);
  else
    return std::tuple(Marker<enzyme_dup>(), primal, operand<Formal>(argument.shadow));
}

// The destructor sends it through memory. Enzyme cannot return two floats in one register.
template <int count> struct Results {
  Real values[count];
  ~Results() {}
};

template <auto function> struct Target;

template <class... Formals, Real (*function)(Formals...)> struct Target<function> {
  template <class... Args> static Real call(Args &...arguments) {
    return function(pass<Formals>(arguments)...);
  }

  // Gives the tangent in forward mode, and the value if that is asked for.
  template <class... Args> static Real differentiate(Args &...arguments) {
    auto all = std::tuple_cat(operands<Formals>(arguments)...);
    constexpr int with_value = kind == Kind::value;
    constexpr int count = (with_value + ... + is_out<Formals, Args>);
    if constexpr (kind == Kind::none) {
      return 0;
    } else if constexpr (kind == Kind::forward) {
      return request<Real>(all);
    } else if constexpr (count == 0) {
      request<void>(all);
      return 0;
    } else {
      using Declared = std::conditional_t<count == 1, Real, Results<count>>;
      Results<count> results{request<Declared>(all)};
      const Real *adjoint = results.values + with_value;
      (add_adjoint<Formals>(arguments, adjoint), ...);
      return with_value ? results.values[0] : 0;
    }
  }

private:
  template <class Result, class Operands> static Result request(const Operands &all) {
    auto write = [](auto... each) {
      if constexpr (kind == Kind::forward)
        return __enzyme_fwddiff<Result>((void *)function, each.value...);
      else if constexpr (kind == Kind::value)
        return __enzyme_autodiff<Result>((void *)function, enzyme_primal_return, each.value...);
      else
        return __enzyme_autodiff<Result>((void *)function, each.value...);
    };
    return std::apply(write, all);
  }

  template <class Formal, class T> static void add_adjoint(T &argument, const Real *&adjoint) {
    if constexpr (is_out<Formal, T>)
      argument.shadow[0] += *adjoint++;
  }
};

} // namespace bench
