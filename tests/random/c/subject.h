// Prints rows by llgrad. OUTER is `reverse`, `forward` or `gradient_only`. INNER, which is one of the
// first two, asks for second derivatives.
#include <llgrad.h>

#define PASTE(a, b) a##b
#define BY_MODE(prefix, mode) PASTE(prefix, mode)

#ifndef INNER

#define ARGUMENTS(DUP, shadow)                                                        \
  DUP(call->memory, shadow), DUP(call->memory + call->offset, shadow + call->offset), \
      LLGRAD_CONST(call->constants), LLGRAD_CONST(call->n)

#define PRIMAL_ROWS                       \
  row(call, "value", &value, 1);          \
  row(call, "memory", call->memory, ALL); \
  row(call, "constants", call->constants, LEN);

#define FIRST_forward(f)                                                                             \
  double value, tangent;                                                                             \
  llgrad_forward(f, ARGUMENTS(LLGRAD_DUP, call->u), LLGRAD_VALUE(&value), LLGRAD_TANGENT(&tangent)); \
  row(call, "tangent", &tangent, 1);                                                                 \
  row(call, "memory tangents", call->u, ALL);                                                        \
  PRIMAL_ROWS

#define FIRST_reverse(f)                                                         \
  double value;                                                                  \
  llgrad_reverse(f, ARGUMENTS(LLGRAD_DUP, call->weights), LLGRAD_VALUE(&value)); \
  row(call, "gradient", call->weights, ALL);                                     \
  PRIMAL_ROWS

#define FIRST_gradient_only(f)                                     \
  llgrad_reverse(f, ARGUMENTS(LLGRAD_DUP_NO_NEED, call->weights)); \
  row(call, "gradient", call->weights, ALL);

// Out of line, or clang merges the requests of a batch, and no program alone repeats a failure.
#define DEFINE_RUN(seed, offset) \
  static __attribute__((noinline)) void run_##seed(Call *call) { BY_MODE(FIRST_, OUTER)(f_##seed) }

#else

#define ARGUMENTS(input, shadow) LLGRAD_DUP(input, shadow), LLGRAD_CONST(constants), LLGRAD_CONST(call)

#define SLOPE_reverse(f)                       \
  llgrad_reverse(f, ARGUMENTS(input, shadow)); \
  for (int i = 0; i < ALL; i++) slope += shadow[i] * call->u[i];

#define SLOPE_forward(f)                  \
  memcpy(shadow, call->u, sizeof shadow); \
  llgrad_forward(f, ARGUMENTS(input, shadow), LLGRAD_TANGENT(&slope));

#define SECOND_reverse(f)                                \
  double product[ALL] = {0};                             \
  llgrad_reverse(f, ARGUMENTS(copy.memory, product));    \
  row(call, "hessian u", product, ALL);

#define SECOND_forward(f)                                                      \
  double product;                                                              \
  llgrad_forward(f, ARGUMENTS(copy.memory, copy.v), LLGRAD_TANGENT(&product)); \
  row(call, "v hessian u", &product, 1);

#define DEFINE_RUN(seed, offset)                                                               \
  OBJECTIVE(seed)                                                                              \
  static double slope_##seed(const double *input, const double *constants, const Call *call) { \
    double slope = 0, shadow[ALL] = {0};                                                       \
    BY_MODE(SLOPE_, INNER)(objective_##seed)                                                   \
    return slope;                                                                              \
  }                                                                                            \
  static __attribute__((noinline)) void run_##seed(const Call *call) {                         \
    Call copy = *call;                                                                         \
    const double *constants = call->constants;                                                 \
    BY_MODE(SECOND_, OUTER)(slope_##seed)                                                      \
  }

#endif
