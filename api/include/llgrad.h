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
#define LLGRAD_DUP(x, shadow) &__llgrad_dup, (x), (shadow)
/* As LLGRAD_DUP, for an output whose own contents the caller will not read. */
#define LLGRAD_DUP_NO_NEED(x, shadow) &__llgrad_dup_no_need, (x), (shadow)
/* Reverse mode: a float, and the address that its adjoint is written to. */
#define LLGRAD_ACTIVE(x, adjoint) &__llgrad_active, (x), (adjoint), sizeof *(adjoint)

/* These concern the function's result, and can stand anywhere among the arguments. */

/* The address that the result is written to. */
#define LLGRAD_VALUE(value) &__llgrad_value, (value), sizeof *(value)
/* Forward mode: the address that the result's tangent is written to. */
#define LLGRAD_TANGENT(tangent) &__llgrad_tangent, (tangent), sizeof *(tangent)
/* Reverse mode: the result's adjoint, if it is not to be 1. */
#define LLGRAD_SEED(seed) &__llgrad_seed, (seed)

#ifdef __cplusplus
extern "C" {
#endif

/* llgrad replaces every call of these two. Without it, the linker prints their names. */
void __llgrad_reverse__build_this_file_with_llgrad_cc(void (*)(void), ...);
void __llgrad_forward__build_this_file_with_llgrad_cc(void (*)(void), ...);

/* Markers, known by name and never defined. They are weak so that the linker does not list them. */
extern const int __attribute__((weak)) __llgrad_const, __llgrad_dup, __llgrad_dup_no_need,
    __llgrad_active, __llgrad_value, __llgrad_tangent, __llgrad_seed, __llgrad_known,
    __llgrad_columns;

#ifdef __cplusplus
}
#endif

#endif
