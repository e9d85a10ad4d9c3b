// Prints rows by llgrad. OUTER is `reverse` or `forward`; so is INNER, which asks for second derivatives.
#include <llgrad.h>

#define PASTE(a, b) a##b
#define BY_MODE(prefix, mode) PASTE(prefix, mode)

#ifndef INNER

#define ARGUMENTS(shadow)                                                                        \
  LLGRAD_DUP(call->memory, shadow), LLGRAD_DUP(call->memory + call->offset, shadow + call->offset), \
      LLGRAD_CONST(call->constants), LLGRAD_CONST(call->n), LLGRAD_VALUE(&value)

#define FIRST_reverse(f)                       \
  llgrad_reverse(f, ARGUMENTS(call->weights)); \
  row(call, "gradient", call->weights, ALL);

#define FIRST_forward(f)                                           \
  double tangent;                                                  \
  llgrad_forward(f, ARGUMENTS(call->u), LLGRAD_TANGENT(&tangent)); \
  row(call, "tangent", &tangent, 1);                               \
  row(call, "memory tangents", call->u, ALL);

#define DEFINE_RUN(seed, offset)                  \
  static void run_##seed(Call *call) {            \
    double value;                                 \
    BY_MODE(FIRST_, OUTER)(f_##seed)              \
    row(call, "value", &value, 1);                \
    row(call, "memory", call->memory, ALL);       \
    row(call, "constants", call->constants, LEN); \
  }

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
  static void run_##seed(const Call *call) {                                                   \
    Call copy = *call;                                                                         \
    const double *constants = call->constants;                                                 \
    BY_MODE(SECOND_, OUTER)(slope_##seed)                                                      \
  }

#endif
