// Derivatives of C++17 functions, lambdas, functors and methods. Build with `llgrad c++`;
// docs/requests.md is the manual.
//
//     std::vector<double> g;
//     double v = llgrad::value_and_gradient([&](const auto &p) { return model.nll(p); }, x, g);
//
// What a function captures is constant, and needs no shadow. All of these nest.
#ifndef LLGRAD_HPP
#define LLGRAD_HPP

#include "llgrad/arguments.hpp"

#include <utility>
#include <vector>

namespace llgrad {

/// A result of forward mode.
template <class T> struct dual {
  T value, tangent;
};

namespace detail {

/// Whether a request also computes the function's result.
enum class value { wanted, unwanted };

template <value Value, class... A> LLGRAD_INLINE auto reverse(double seed, A... arguments) {
  using Result = result<A...>;
  static_assert((A::writable_shadow && ...),
                "llgrad: reverse mode writes to every shadow, so none can be const");
  constexpr auto run = trampoline<A...>::run;
  if constexpr (std::is_void_v<Result>) {
    llgrad_reverse(run, LLGRAD_COLUMNS(A, arguments));
  } else if constexpr (Value == value::unwanted) {
    llgrad_reverse(run, LLGRAD_COLUMNS(A, arguments), LLGRAD_SEED(seed));
  } else {
    Result out;
    llgrad_reverse(run, LLGRAD_COLUMNS(A, arguments), LLGRAD_SEED(seed), LLGRAD_VALUE(&out));
    return out;
  }
}

template <class... A> LLGRAD_INLINE auto forward(A... arguments) {
  using Result = result<A...>;
  constexpr auto run = trampoline<A...>::run;
  if constexpr (std::is_void_v<Result>) {
    llgrad_forward(run, LLGRAD_COLUMNS(A, arguments));
  } else {
    dual<Result> out;
    llgrad_forward(run, LLGRAD_COLUMNS(A, arguments), LLGRAD_VALUE(&out.value),
                   LLGRAD_TANGENT(&out.tangent));
    return out;
  }
}

template <class X, class D> constexpr void check_numbers() {
  static_assert(is_real<element<X>>,
                "llgrad: expected a float, a double, or a pointer to or container of them (write "
                "2.0 for 2; for a struct, use llgrad::reverse or llgrad::forward)");
  check_same_elements<X, D>();
}

template <class D> constexpr void check_writable() {
  static_assert(is_writable<D>, "llgrad: a result is written here, so this cannot be const");
}

/// New memory with the elements of `dx`, which can be the shadow of `x`.
template <class X, class D> auto copy_as_shadow(X &x, D &dx) {
  check_lengths(x, dx);
  if constexpr (is_real<X>) {
    return *first(dx);
  } else if constexpr (is_pointer<X>) {
    return std::vector<bare<element<X>>>(first(dx), first(dx) + length(dx));
  } else if constexpr (shadows_by_elements<X>) {
    return std::vector<bare<element<X>>>(first(dx), first(dx) + length(x));
  } else {
    bare<X> shadow = x;
    if (length(x) != 0 && first(shadow) == first(x))
      fail("llgrad: a copy of this container shares its elements: pass llgrad::span(p, n)");
    span elements(first(dx), length(x));
    copy_elements(elements, shadow);
    return shadow;
  }
}

/// Lends `dx` as the shadow of `x`, through a copy if its own layout does not suit.
template <class X, class D, bool = can_shadow<X, D>> struct lent {
  D &shadow;
  lent(X &, D &dx) : shadow(dx) {}
  void give_back() {}
};

template <class X, class D> struct lent<X, D, false> {
  bare<X> shadow;
  D &owner;
  lent(X &x, D &dx) : shadow(copy_as_shadow(x, dx)), owner(dx) {}
  void give_back() { copy_elements(shadow, owner); }
};

/// Lends `dx` as the tangent of `x`. If it shares the elements of `x`, which would mark them as
/// constant, a copy takes its place.
template <class X, class D, bool = shadows_by_elements<X> && !(is_pointer<X> && is_pointer<D>)>
struct lent_direction : lent<const X, const D> {
  using lent<const X, const D>::lent;
};

template <class X, class D> struct lent_direction<X, D, true> {
  std::vector<bare<element<X>>> copy;
  const bare<element<X>> *shadow;
  lent_direction(const X &x, const D &dx) : shadow(first(dx)) {
    check_lengths(x, dx);
    if (shadow != first(x))
      return;
    if constexpr (is_pointer<X>)
      copy.assign(shadow, shadow + length(dx));
    else
      copy.assign(shadow, shadow + length(x));
    shadow = copy.data();
  }
};

/// Lends `dx`, zeroed, to receive a derivative of the same length as `x`.
template <class X, class D> lent<X, D> lend_zeroed(X &x, D &dx) {
  check_numbers<X, D>();
  check_writable<D>();
  reset_like(x, dx);
  return {x, dx};
}

/// What a function gets for the input `x`: a copy, if `x` owns its elements. `x` may be a member of
/// a constant model, where `member = x` is a self-assignment, and would copy no derivative.
template <class X>
using input_for = std::conditional_t<!shadows_by_elements<X> && std::is_copy_constructible_v<X>,
                                     const X, const X &>;

template <class X, class D> auto dup(X &x, D &dx) {
  using Element = std::conditional_t<shadows_by_elements<X>, bare<element<X>>, void>;
  return with_shadow<std::is_same_v<Element, double>  ? &__llgrad_dup_doubles
                     : std::is_same_v<Element, float> ? &__llgrad_dup_floats
                                                      : &__llgrad_dup>(x, dx);
}

template <value Value, class F, class X, class G>
LLGRAD_INLINE auto gradient(F &f, const X &x, G &g) {
  auto into = lend_zeroed(x, g);
  auto function = without_shadow(f);
  input_for<X> point(x);
  auto input = dup(point, into.shadow);
  static_assert(!std::is_invocable_v<F &, opened<decltype(input)>> ||
                    is_real<result<decltype(function), decltype(input)>>,
                "llgrad: only a function that returns float or double has a gradient: for others, "
                "use llgrad::vjp");
  if constexpr (Value == value::wanted) {
    auto out = detail::reverse<Value>(1, function, input);
    into.give_back();
    return out;
  } else {
    detail::reverse<Value>(1, function, input);
    into.give_back();
  }
}

/// Runs `f(x, y)`, or else `y = f(x)` element by element.
struct evaluate_into {
  template <class F, class X, class Y> void operator()(F &&f, X &&x, Y &&y) const {
    if constexpr (std::is_invocable_v<F &, X &, Y &>) {
      std::invoke(f, x, y);
    } else {
      static_assert(std::is_invocable_v<F &, X &>,
                    "llgrad: the function must be callable as f(x, y), or as y = f(x)");
      auto &&out = std::invoke(f, x);
      copy_elements(out, y);
    }
  }
};

} // namespace detail

// The general form: one wrapper for each argument. A wrapper refers to what it is given.

/// An argument with no derivative. This covers everything reachable from it.
template <class X> LLGRAD_INLINE auto constant(X &&x) { return detail::without_shadow(x); }

/// An argument and its shadow: tangents in forward mode, adjoints in reverse mode.
template <class X, class D> auto duplicated(X &&x, D &&dx) { return detail::dup(x, dx); }

/// As `duplicated`, for an output whose own contents the caller will not read.
template <class X, class D> auto duplicated_no_need(X &&x, D &&dx) {
  return detail::with_shadow<&__llgrad_dup_no_need>(x, dx);
}

/// Returns `f(arguments...)`, and adds `seed` times its gradient to the shadows.
template <class F, class... A>
LLGRAD_INLINE auto reverse_seeded(double seed, F &&f, A... arguments) {
  if constexpr ((detail::is_argument<A> && ...))
    return detail::reverse<detail::value::wanted>(seed, constant(f), arguments...);
  else
    return detail::checked_result<A...>();
}

/// Returns `f(arguments...)`, and adds its gradient to the shadows.
template <class F, class... A> LLGRAD_INLINE auto reverse(F &&f, A... arguments) {
  return llgrad::reverse_seeded(1, f, arguments...);
}

/// Returns `f(arguments...)` with its tangent, and writes the shadows of what `f` writes.
template <class F, class... A> LLGRAD_INLINE auto forward(F &&f, A... arguments) {
  if constexpr ((detail::is_argument<A> && ...))
    return detail::forward(constant(f), arguments...);
  else
    return detail::checked_result<A...>();
}

// Functions of one input: a number, or a pointer to or container of numbers. Results overwrite
// their destinations, which are resized if they can be.

/// Returns `f(x)`, and sets `g` to its gradient.
template <class F, class X, class G>
LLGRAD_INLINE auto value_and_gradient(F &&f, const X &x, G &&g) {
  return detail::gradient<detail::value::wanted>(f, x, g);
}

/// Sets `g` to the gradient of `f` at `x`.
template <class F, class X, class G> LLGRAD_INLINE void gradient(F &&f, const X &x, G &&g) {
  detail::gradient<detail::value::unwanted>(f, x, g);
}

/// The gradient of `f` at `x`. It has the type of `x`, or is a vector if `x` owns no elements.
template <class F, class X> [[nodiscard]] LLGRAD_INLINE auto gradient(F &&f, const X &x) {
  using namespace detail;
  static_assert(!is_pointer<X>, "llgrad: this pointer needs a length: pass llgrad::span(p, n)");
  if constexpr (std::is_array_v<X> || is_view<X>) {
    std::vector<bare<element<X>>> g;
    llgrad::gradient(f, x, g);
    return g;
  } else {
    X g = x;
    llgrad::gradient(f, x, g);
    return g;
  }
}

/// `f(x)` with its derivative in the direction `dx`, for an `f` that returns a number.
template <class F, class X, class D>
[[nodiscard]] LLGRAD_INLINE auto jvp(F &&f, const X &x, const D &dx) {
  detail::check_numbers<X, D>();
  detail::lent_direction<X, D> direction(x, dx);
  detail::input_for<X> point(x);
  return llgrad::forward(f, duplicated(point, direction.shadow));
}

/// The derivative of a function of one number.
template <class F, class T> [[nodiscard]] LLGRAD_INLINE auto derivative(F &&f, T x) {
  static_assert(detail::is_real<T>, "llgrad: derivative takes a float or a double (write 2.0 for "
                                    "2); for a container, use llgrad::gradient");
  return llgrad::jvp(f, x, T(1)).tangent;
}

/// Runs `f(x, y)` or `y = f(x)`, and sets `dy` to the Jacobian times `dx`. `y` has its length
/// beforehand.
template <class F, class X, class D, class Y, class E>
LLGRAD_INLINE void jvp(F &&f, const X &x, const D &dx, Y &&y, E &&dy) {
  detail::check_numbers<X, D>();
  detail::check_writable<Y>();
  detail::lent_direction<X, D> direction(x, dx);
  auto into = detail::lend_zeroed(y, dy);
  detail::input_for<X> point(x);
  llgrad::forward(detail::evaluate_into{}, constant(f), duplicated(point, direction.shadow),
                  duplicated(y, into.shadow));
  into.give_back();
}

/// Runs `f(x, y)` or `y = f(x)`, and sets `dx` to `dy` times the Jacobian. `y` has its length
/// beforehand, and `dy` stays as it is.
template <class F, class X, class D, class Y, class E>
LLGRAD_INLINE void vjp(F &&f, const X &x, D &&dx, Y &&y, const E &dy) {
  detail::check_numbers<Y, E>();
  detail::check_writable<Y>();
  auto seed = detail::copy_as_shadow(y, dy);
  auto into = detail::lend_zeroed(x, dx);
  detail::input_for<X> point(x);
  llgrad::reverse(detail::evaluate_into{}, constant(f), duplicated(point, into.shadow),
                  duplicated(y, seed));
  into.give_back();
}

// Matrices, as vectors of rows. Each row or column is one call of `f`.

/// The Jacobian of `f(x, y)` or `y = f(x)`, in the mode that takes fewer calls. `y` has its length
/// beforehand.
template <class F, class X, class Y> [[nodiscard]] LLGRAD_INLINE auto jacobian(F &&f, const X &x, Y &&y) {
  std::vector<detail::bare<detail::element<X>>> dx(detail::length(x)), dy(detail::length(y));
  std::vector rows(dy.size(), dx);
  if (dy.size() < dx.size()) {
    for (std::size_t row = 0; row < dy.size(); dy[row++] = 0) {
      dy[row] = 1;
      llgrad::vjp(f, x, rows[row], y, dy);
    }
    return rows;
  }
  for (std::size_t column = 0; column < dx.size(); dx[column++] = 0) {
    dx[column] = 1;
    llgrad::jvp(f, x, dx, y, dy);
    for (std::size_t row = 0; row < dy.size(); row++)
      rows[row][column] = dy[row];
  }
  return rows;
}

/// The Hessian of `f` at `x`, times `v`.
template <class F, class X, class V> [[nodiscard]] LLGRAD_INLINE auto hvp(F &&f, const X &x, const V &v) {
  std::vector<detail::bare<detail::element<X>>> g(detail::length(x)), product;
  auto slopes = [&](const auto &p, auto &out) { llgrad::gradient(f, p, span(out.data(), out.size())); };
  llgrad::jvp(slopes, x, v, g, product);
  return product;
}

/// The Hessian of `f` at `x`.
template <class F, class X> [[nodiscard]] LLGRAD_INLINE auto hessian(F &&f, const X &x) {
  std::vector<detail::bare<detail::element<X>>> v(detail::length(x));
  std::vector<decltype(v)> rows;
  for (std::size_t row = 0; row < v.size(); v[row++] = 0) {
    v[row] = 1;
    rows.push_back(llgrad::hvp(f, x, v));
  }
  return rows;
}

} // namespace llgrad

#undef LLGRAD_COLUMNS
#undef LLGRAD_INLINE

#endif
