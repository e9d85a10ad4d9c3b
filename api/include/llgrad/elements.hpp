// Part of llgrad.hpp: sees a number, an array or any container as a run of elements.
#ifndef LLGRAD_ELEMENTS_HPP
#define LLGRAD_ELEMENTS_HPP

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <stdexcept>
#include <type_traits>

namespace llgrad {

/// A pointer with a length, for programs that have no `std::span`. It converts to the pointer.
template <class T> class span {
public:
  constexpr span(T *data, std::size_t size) : data_(data), size_(size) {}
  constexpr T *data() const { return data_; }
  constexpr std::size_t size() const { return size_; }
  constexpr T *begin() const { return data_; }
  constexpr T *end() const { return data_ + size_; }
  constexpr operator T *() const { return data_; }

private:
  T *data_;
  std::size_t size_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(const char *message) {
#ifdef __cpp_exceptions
  throw std::invalid_argument(message);
#else
  std::fputs(message, stderr);
  std::fputc('\n', stderr);
  std::abort();
#endif
}

template <class T> using bare = std::remove_cv_t<std::remove_reference_t<T>>;

/// Whether `Expression<T>` compiles.
template <template <class> class Expression, class T, class = void>
inline constexpr bool has = false;
template <template <class> class Expression, class T>
inline constexpr bool has<Expression, T, std::void_t<Expression<T>>> = true;

template <class X> using data_of = decltype(std::data(std::declval<X &>()));
template <class X> using size_of = decltype(std::size(std::declval<X &>()));
template <class X> using resizing = decltype(std::declval<X &>().resize(size_of<X>{}));
template <class X> using rebuilding = decltype(bare<X>{data_of<bare<X>>{}, size_of<X>{}});

template <class T>
inline constexpr bool is_real = std::is_same_v<bare<T>, float> || std::is_same_v<bare<T>, double>;

template <class X> inline constexpr bool is_pointer = std::is_pointer_v<bare<X>>;
template <class X> inline constexpr bool is_container = has<data_of, X> && has<size_of, X>;

/// A pointer and a length, and nothing more.
template <class X>
inline constexpr bool is_view = is_container<X> && has<rebuilding, X> &&
                                std::is_trivially_copyable_v<bare<X>> &&
                                sizeof(bare<X>) <= 2 * sizeof(void *);

/// The length of a type that holds its elements and nothing else, and 0 for other types.
template <class X> inline constexpr std::size_t flat_length = is_real<X> ? 1 : 0;
template <class T, std::size_t N> inline constexpr std::size_t flat_length<T[N]> = N;
template <class T, std::size_t N> inline constexpr std::size_t flat_length<std::array<T, N>> = N;
template <class X> inline constexpr bool is_flat = flat_length<bare<X>> != 0;

/// The first element. Anything but a pointer or a container is its own only element.
template <class X> constexpr auto *first(X &x) {
  if constexpr (is_pointer<X>)
    return x;
  else if constexpr (is_container<X>)
    return std::data(x);
  else
    return __builtin_addressof(x);
}

/// The type of the elements, which is const if they are.
template <class X> using element = std::remove_pointer_t<decltype(first(std::declval<X &>()))>;
template <class X> inline constexpr bool is_writable = !std::is_const_v<element<X>>;

template <class X> constexpr std::size_t length(X &x) {
  static_assert(!is_pointer<X>, "llgrad: this pointer needs a length: pass llgrad::span(p, n)");
  if constexpr (is_container<X>)
    return static_cast<std::size_t>(std::size(x));
  else
    return 1;
}

template <class X, class D> constexpr void check_same_elements() {
  static_assert(std::is_same_v<bare<element<X>>, bare<element<D>>>,
                "llgrad: a value and its derivative must have the same type of element: both "
                "float, or both double");
}

/// Checks that `dx` has an element for each of those of `x`, as far as their lengths are known.
template <class X, class D> void check_lengths(X &x, D &dx) {
  static_assert(!is_flat<X> || !is_flat<D> || flat_length<bare<X>> == flat_length<bare<D>>,
                "llgrad: a value and its derivative must have the same length");
  if constexpr (!is_pointer<X> && !is_pointer<D>)
    if (length(x) != length(dx))
      fail("llgrad: a value and its derivative must have the same length");
}

/// Gives `dx` the length of `x`, if it can be resized, and a zero in each element.
template <class X, class D> void reset_like(X &x, D &dx) {
  if constexpr (has<resizing, D> && !is_pointer<X>)
    dx.resize(static_cast<size_of<D>>(length(x)));
  check_lengths(x, dx);
  std::size_t count;
  if constexpr (is_pointer<X>)
    count = length(dx);
  else
    count = length(x);
  auto *elements = first(dx);
  if (count != 0 && static_cast<const void *>(elements) == first(x))
    fail("llgrad: a value and its derivative must not share memory");
  for (std::size_t i = 0; i < count; i++)
    elements[i] = 0;
}

/// Copies elements between runs of the same length, of which `from` is no bare pointer.
template <class From, class To> void copy_elements(From &from, To &to) {
  check_lengths(from, to);
  auto *source = first(from);
  auto *target = first(to);
  for (std::size_t i = 0, count = length(from); i < count; i++)
    target[i] = source[i];
}

} // namespace detail
} // namespace llgrad

#endif
