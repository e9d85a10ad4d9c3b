// Runs the program `f_SEED` that the first argument names, and prints rows of `NAME/CALL: numbers`.
// Needs PROGRAMS(X), which expands to X(SEED, OFFSET) for each; `out` is `x + OFFSET`.
// A second argument moves the inputs by that relative amount.
#include "program.h"

#define DECLARE(seed, offset) EXPORT real f_##seed(real *x, real *out, const real *c, long n);
PROGRAMS(DECLARE)

enum { ALL = 2 * LEN };

// One call. `weights` seeds the memory in reverse mode; `u` and `v` are directions.
typedef struct {
  int number;
  long n, offset;
  double memory[ALL], constants[LEN], weights[ALL], u[ALL], v[ALL];
} Call;

static void row(const Call *call, const char *name, const double *numbers, int count) {
  printf("%s/%d:", name, call->number);
  for (int i = 0; i < count; i++) printf(" %.17g", numbers[i]);
  printf("\n");
}

// Defines the number that is differentiated: the result, plus the weighted memory that the call leaves.
#define OBJECTIVE(seed)                                                                          \
  static real objective_##seed(const real *input, const real *constants, const Call *call) {     \
    real memory[ALL];                                                                            \
    memcpy(memory, input, sizeof memory);                                                        \
    real sum = f_##seed(memory, memory + call->offset, constants, call->n);                      \
    for (int i = 0; i < ALL; i++) sum += call->weights[i] * memory[i];                           \
    return sum;                                                                                  \
  }

#ifdef __cplusplus
#include "oracle.hpp"
#else
#include "subject.h"
#endif

PROGRAMS(DEFINE_RUN)

static void fill(double *numbers, int count, double nudge) {
  for (int i = 0; i < count; i++) numbers[i] = (2 * drand48() - 1) * (i % 3 ? 1 + nudge : 1 - nudge);
}

int main(int argc, char **argv) {
  static const long sizes[] = {LEN - 2, 3, 0};
  long chosen = atol(argv[1]);
  double nudge = argc > 2 ? atof(argv[2]) : 0;
  srand48(chosen);
  for (int number = 0; number < 3; number++) {
    Call call = {number, sizes[number]};
    fill(call.memory, ALL, nudge);
    fill(call.constants, LEN, nudge);
    fill(call.weights, ALL, 0);
    fill(call.u, ALL, 0);
    fill(call.v, ALL, 0);
#define RUN(seed, out) \
  if (chosen == seed) call.offset = out, run_##seed(&call);
    PROGRAMS(RUN)
  }
}
