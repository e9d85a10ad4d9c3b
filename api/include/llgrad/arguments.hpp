// Part of llgrad.hpp: carries arguments of any type into a request, and out to the function.
//
// Each argument crosses as a pointer, a shadow pointer and one constant word, so that the C ABI
// never splits or copies anything. The function that is differentiated is `trampoline::run`, which
// rebuilds the arguments and calls the first of them with the rest.
#ifndef LLGRAD_ARGUMENTS_HPP
#define LLGRAD_ARGUMENTS_HPP

#include "../llgrad.h"
#include "elements.hpp"

#include <functional>

// llgrad follows a function pointer from the user's call to the request through inlined code only.
#define LLGRAD_INLINE [[gnu::always_inline]] inline

namespace llgrad::detail {

template <class T> LLGRAD_INLINE void *erase(T *pointer) {
  return const_cast<void *>(static_cast<const volatile void *>(pointer));
}

// The forms in which an argument crosses. `open` rebuilds it from its pointer and its word.

template <class X> struct as_object {
  static X &open(void *address, std::size_t) { return *static_cast<X *>(address); }
};

template <class Pointer> struct as_pointer {
  static Pointer open(void *pointer, std::size_t) { return reinterpret_cast<Pointer>(pointer); }
};

template <class View> struct as_view {
  static View open(void *data, std::size_t size) {
    return View{static_cast<data_of<View>>(data), static_cast<size_of<View>>(size)};
  }
};

/// The two words of a pointer to a member function, in the Itanium ABI.
struct method_words {
  void *function;
  std::size_t adjustment;
};

template <class Method> struct as_method {
  static Method open(void *function, std::size_t adjustment) {
    return __builtin_bit_cast(Method, method_words{function, adjustment});
  }
};

/// What `constant` and `duplicated` return.
template <class Form, const int *Marker, bool WritableShadow = true> struct argument : Form {
  static constexpr const int *marker = Marker;
  static constexpr bool writable_shadow = WritableShadow;
  void *pointer, *shadow;
  std::size_t word;
};

template <class A> inline constexpr bool is_argument = false;
template <class Form, const int *Marker, bool WritableShadow>
inline constexpr bool is_argument<argument<Form, Marker, WritableShadow>> = true;

/// A method's adjustment is worth specialising to, and a length is not.
template <class A> inline constexpr const int *word_marker = &__llgrad_const;
template <class Method>
inline constexpr const int *word_marker<argument<as_method<Method>, &__llgrad_known>> =
    &__llgrad_known;

template <class X> LLGRAD_INLINE auto without_shadow(X &x) {
  using Value = std::decay_t<X>;
  if constexpr (std::is_member_function_pointer_v<Value>) {
    auto words = __builtin_bit_cast(method_words, x);
    return argument<as_method<Value>, &__llgrad_known>{
        {}, words.function, nullptr, words.adjustment};
  } else if constexpr (std::is_function_v<std::remove_pointer_t<bare<X>>>) {
    return argument<as_pointer<Value>, &__llgrad_known>{
        {}, reinterpret_cast<void *>(x), nullptr, 0};
  } else {
    return argument<as_object<X>, &__llgrad_const>{{}, erase(__builtin_addressof(x)), nullptr, 0};
  }
}

/// Whether the elements alone can stand for the shadow of an `X`. This is the fastest way to cross,
/// since the derivative then loads no shadow pointer.
template <class X>
inline constexpr bool shadows_by_elements = is_pointer<X> || is_flat<X> || is_view<X>;

/// Whether a `D` can be the shadow of an `X` as it is.
template <class X, class D>
inline constexpr bool can_shadow = shadows_by_elements<X> || std::is_same_v<bare<X>, bare<D>>;

template <const int *Marker, class X, class D> auto with_shadow(X &x, D &dx) {
  static_assert(!std::is_integral_v<bare<element<X>>>,
                "llgrad: integers have no derivative: write 2.0 for 2, or use llgrad::constant");
  check_same_elements<X, D>();
  static_assert(can_shadow<X, D>,
                "llgrad: the shadow of a struct, or of a container that owns its elements, must "
                "have the same type as it");
  check_lengths(x, dx);
  constexpr bool writable = is_writable<D>;
  // The function must not write what it cannot write the shadow of.
  using Object = std::conditional_t<writable, X, const X>;
  using Pointer = std::conditional_t<writable, element<X>, const element<X>> *;
  void *data = erase(first(x)), *shadow = erase(first(dx));
  if constexpr (is_pointer<X>)
    return argument<as_pointer<Pointer>, Marker, writable>{{}, data, shadow, 0};
  else if constexpr (is_flat<X>)
    return argument<as_object<Object>, Marker, writable>{{}, data, shadow, 0};
  else if constexpr (is_view<X>)
    return argument<as_view<bare<X>>, Marker, writable>{{}, data, shadow, length(x)};
  else
    return argument<as_object<Object>, Marker, writable>{
        {}, erase(__builtin_addressof(x)), erase(__builtin_addressof(dx)), 0};
}

template <class A> using opened = decltype(A::open(nullptr, 0));
template <class, class T> using always = T;

/// The result of calling the first argument with the others. It says why if that is no number.
template <class... A> auto checked_result() {
  constexpr bool wrapped = (is_argument<A> && ...);
  static_assert(wrapped, "llgrad: wrap each argument in llgrad::constant(x) or "
                         "llgrad::duplicated(x, dx)");
  if constexpr (wrapped) {
    constexpr bool callable = std::is_invocable_v<opened<A>...>;
    static_assert(callable, "llgrad: the function cannot be called with these arguments (an input "
                            "arrives as a const reference to its own type)");
    if constexpr (callable) {
      using Result = bare<typename std::invoke_result<opened<A>...>::type>;
      static_assert(is_real<Result> || std::is_void_v<Result>,
                    "llgrad: the function must return float or double, or else return nothing and "
                    "write its results to a duplicated argument");
      return Result();
    }
  }
}

template <class... A> using result = decltype(checked_result<A...>());

template <class... A> struct trampoline {
  static result<A...> run(always<A, void *>... pointers, always<A, std::size_t>... words) {
    return std::invoke(A::open(pointers, words)...);
  }
};

} // namespace llgrad::detail

/// The operands of a request for the pack `arguments`, whose types are the pack `A`.
#define LLGRAD_COLUMNS(A, arguments)                                                             \
  &__llgrad_columns, A::marker..., ::llgrad::detail::word_marker<A>..., arguments.pointer...,    \
      arguments.word..., arguments.shadow...

#endif
