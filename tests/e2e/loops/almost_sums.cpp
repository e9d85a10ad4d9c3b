// Loops that look like sums over independent items, and are not.
#include "loops.hpp"

static double scratch_partly_renewed(double *x, int n) {
  double scratch[4] = {x[0], x[1], x[2], x[3]}, sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i % 4; j++) scratch[j] = x[i] * x[j];
    for (int j = 0; j < 4; j++) sum += sin(scratch[j]);
  }
  return sum;
}

static double scratch_filled_until_a_test(double *x, int n) {
  double scratch[9] = {}, sum = 0;
  for (int i = 0; i < n; i++) {
    int j = 0;
    do scratch[j] = x[i] * x[j];
    while (++j < 9 && x[i + j] > 0.4);
    for (double value : scratch) sum += sin(value);
  }
  return sum;
}

static double scratch_read_afterwards(double *x, int n) {
  std::vector<double> scratch(n + 1);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) scratch[j] = x[i] * x[j];
    for (int j = 0; j < n; j++) sum += sin(scratch[j]);
  }
  return sum + scratch[n / 2];
}

static double scratch_among_the_inputs(double *x, int n) {
  double *scratch = x + n / 2, sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < 3; j++) scratch[j] = cos(x[i] + j);
    sum += scratch[0] * scratch[1] * scratch[2];
  }
  return sum;
}

static double sum_that_is_read(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(x[i] + sum);
  return sum;
}

static double sum_that_starts_again(double *x, int n) {
  double sum = x[47];
  for (int i = 0; i < n; i++) sum = x[i] > 0.88 ? x[i] : sum + sin(x[i]);
  return sum;
}

static double sum_that_weighs_itself(double *x, int n) {
  double sum = 1;
  for (int i = 0; i < n; i++) sum += exp(x[i]);
  return log(sum);
}

static double inputs_overwritten_afterwards(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(x[i]);
  for (int i = 0; i < n; i++) x[i] *= x[i + 1];
  return sum;
}

int main() {
  CHECK_LOOPS(scratch_partly_renewed, 0, 1, 19);
  CHECK_LOOPS(scratch_filled_until_a_test, 0, 1, 19);
  CHECK_LOOPS(scratch_read_afterwards, 0, 1, 19);
  CHECK_LOOPS(scratch_among_the_inputs, 0, 1, 19);
  CHECK_LOOPS(sum_that_is_read, 0, 1, 19);
  CHECK_LOOPS(sum_that_starts_again, 0, 1, 37);
  CHECK_LOOPS(sum_that_weighs_itself, 0, 1, 19);
  CHECK_LOOPS(inputs_overwritten_afterwards, 0, 1, 19);
}
