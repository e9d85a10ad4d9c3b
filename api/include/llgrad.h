/* Derivatives of C functions. Build with `llgrad cc`; docs/requests.md is the manual.
 *
 *     double value, dx[3] = {0}, da;
 *     llgrad_reverse(f, LLGRAD_DUP(x, dx), LLGRAD_CONST(3), LLGRAD_ACTIVE(a, &da),
 *                    LLGRAD_VALUE(&value));
 */
#ifndef LLGRAD_H
#define LLGRAD_H

/* Runs a function, then adds its gradient to the shadows: llgrad_reverse(f, arguments...). */
#define llgrad_reverse(f, ...) \
  __llgrad_reverse__build_this_file_with_llgrad_cc((void (*)(void))(f), __VA_ARGS__)

/* Runs a function along with its tangents: llgrad_forward(f, arguments...). */
#define llgrad_forward(f, ...) \
  __llgrad_forward__build_this_file_with_llgrad_cc((void (*)(void))(f), __VA_ARGS__)

/* Each of the function's arguments goes in one of these. */

/* No derivative. For a pointer, this covers everything reachable from it. */
#define LLGRAD_CONST(x) &__llgrad_const, (x)
/* A pointer and its shadow, or in forward mode a float and its tangent. */
#define LLGRAD_DUP(x, shadow) \
  (__LLGRAD_CHECK((x), (shadow)), __LLGRAD_TYPED(__llgrad_dup, x)), (x), (shadow)
/* As LLGRAD_DUP, for an output whose own contents the caller will not read. */
#define LLGRAD_DUP_NO_NEED(x, shadow) \
  (__LLGRAD_CHECK((x), (shadow)), __LLGRAD_TYPED(__llgrad_dup_no_need, x)), (x), (shadow)
/* Reverse mode: a float, and the address that its adjoint is written to. */
#define LLGRAD_ACTIVE(x, adjoint) &__llgrad_active, (x), (adjoint), sizeof *(adjoint)

/* These concern the function's result, and can stand anywhere among the arguments. */

/* The address that the result is written to. */
#define LLGRAD_VALUE(value) &__llgrad_value, (value), sizeof *(value)
/* Forward mode: the address that the result's tangent is written to. */
#define LLGRAD_TANGENT(tangent) &__llgrad_tangent, (tangent), sizeof *(tangent)
/* Reverse mode: the result's adjoint, if it is not to be 1. */
#define LLGRAD_SEED(seed) &__llgrad_seed, (seed)

/* __LLGRAD_CHECK(x, shadow) evaluates neither, and fails to compile if they point to different
 * types. Qualifiers do not count, and void suits any type. */
#ifdef __cplusplus
extern "C++" {
#include <type_traits>

template <class X, class D>
struct __llgrad_same : std::integral_constant<bool, std::is_same<X, D>::value ||
                                                        std::is_void<X>::value ||
                                                        std::is_void<D>::value> {};
template <class X, class D>
struct __llgrad_same<X *, D *>
    : __llgrad_same<typename std::remove_cv<X>::type, typename std::remove_cv<D>::type> {};

template <class X, class D> struct __llgrad_check {};
template <class X, class D> struct __llgrad_check<X *, D *> {
  static_assert(__llgrad_same<X *, D *>::value,
                "llgrad: a pointer and its shadow must point to the same type");
};
}

#define __LLGRAD_TYPE(x) typename std::decay<decltype(x)>::type
#define __LLGRAD_POINTS_TO(x, type) \
  (std::is_same<__LLGRAD_TYPE((x)), type *>::value || std::is_same<__LLGRAD_TYPE((x)), const type *>::value)
#define __LLGRAD_CHECK(x, shadow) \
  (void)sizeof(__llgrad_check<__LLGRAD_TYPE(x), __LLGRAD_TYPE(shadow)>)
#elif defined __clang__
struct __llgrad_any { char unused; };
#define __LLGRAD_IS(x, type) __builtin_types_compatible_p(__typeof__(x), type)
#define __LLGRAD_IS_TYPED(x)                                           \
  (__builtin_classify_type(x) == __builtin_classify_type((void *)0) && \
   !__LLGRAD_IS(x, void *) && !__LLGRAD_IS(x, const void *))
/* What x points to, if it is a pointer that says. */
#define __LLGRAD_TARGET(x) (*__builtin_choose_expr(__LLGRAD_IS_TYPED(x), x, (struct __llgrad_any *)0))
#define __LLGRAD_SAME(a, b)                                               \
  (__LLGRAD_IS(a, __typeof__(b)) || __LLGRAD_IS(a, struct __llgrad_any) || \
   __LLGRAD_IS(b, struct __llgrad_any))
#define __LLGRAD_POINTS_TO(x, type) __LLGRAD_IS(__LLGRAD_TARGET(x), type)
/* The rows of a matrix can differ in const as well. */
#define __LLGRAD_ALIKE(a, b)                                               \
  (__LLGRAD_SAME(a, b) || (__LLGRAD_IS_TYPED(a) && __LLGRAD_IS_TYPED(b) && \
                           __LLGRAD_SAME(__LLGRAD_TARGET(a), __LLGRAD_TARGET(b))))
/* Before C11, glibc makes _Static_assert a macro that cannot stand here. */
#define __LLGRAD_CHECK(x, shadow)                                               \
  (void)__extension__ sizeof(struct {                                           \
    int a_pointer_and_its_shadow_must_point_to_the_same_type                    \
        : __LLGRAD_ALIKE(__LLGRAD_TARGET(x), __LLGRAD_TARGET(shadow)) ? 1 : -1; \
  })
#else
#define __LLGRAD_CHECK(x, shadow) (void)0
#define __LLGRAD_POINTS_TO(x, type) 0
#endif

/* The marker tells what an array holds, which a function that only copies it does not. */
#define __LLGRAD_TYPED(marker, x) \
  (__LLGRAD_POINTS_TO(x, double) ? &marker##_doubles : __LLGRAD_POINTS_TO(x, float) ? &marker##_floats : &marker)

/* Requests work in device code too. */
#ifdef __CUDA__
#define __LLGRAD_ANYWHERE __host__ __device__
#define __LLGRAD_MARKERS __device__
#else
#define __LLGRAD_MARKERS
#define __LLGRAD_ANYWHERE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Limits the memory that reverse mode takes for a long loop, by checkpointing. Call it in the body of
 * that loop or, for all of a request's loops, before them. It does nothing in the function itself. */
__LLGRAD_ANYWHERE void llgrad_tape_budget(__SIZE_TYPE__ bytes);
__LLGRAD_ANYWHERE __attribute__((weak)) void llgrad_tape_budget(__SIZE_TYPE__ bytes) { (void)bytes; }

/* llgrad replaces every call of these two. Without it, the linker prints their names. */
__LLGRAD_ANYWHERE void __llgrad_reverse__build_this_file_with_llgrad_cc(void (*)(void), ...);
__LLGRAD_ANYWHERE void __llgrad_forward__build_this_file_with_llgrad_cc(void (*)(void), ...);

/* Markers, known by name and never defined. They are weak so that the linker does not list them. */
extern __LLGRAD_MARKERS const int __attribute__((weak)) __llgrad_const, __llgrad_dup, __llgrad_dup_no_need,
    __llgrad_active, __llgrad_value, __llgrad_tangent, __llgrad_seed, __llgrad_known,
    __llgrad_columns, __llgrad_dup_doubles, __llgrad_dup_floats, __llgrad_dup_no_need_doubles,
    __llgrad_dup_no_need_floats;

#ifdef __cplusplus
}
#endif

#endif
