/* Memory that is written and never read, that holds other than its type says, or that a library refills. */
#include "../requests/check.h"

#include <llgrad.h>
#include <string.h>

static volatile long three = 3;

/* The innermost calls add to `unread`, by the store with which the outermost adds to the caller's array. */
static __attribute__((noinline)) double descend(double *to, const double *from, long n, int depth) {
  double sum = from[0];
  if (depth > 0) {
    double unread[8];
    memcpy(unread, from, n * sizeof *from);
    sum += descend(unread, from, n, depth - 1);
  }
  to[n - 1] += sum * from[1];
  return sum;
}

static double twice_down(double *y, const double *x, long n) { return descend(y, x, n, 2); }

static double iterated(const double *x, long n) {
  double product = 1;
  for (long i = 0; i < 100 * n; i++) product = sin(product) + x[i % n];
  return product;
}

static void unread_scratch(void) {
  double x[3] = {1, 2, 3}, dx[3] = {0}, y[3] = {0}, dy[3] = {0, 0, 1}, spare[3] = {0};
  llgrad_reverse(iterated, LLGRAD_DUP(x, spare), LLGRAD_CONST(three)); /* Leaves the tape dirty. */
  llgrad_reverse(twice_down, LLGRAD_DUP(y, dy), LLGRAD_DUP(x, dx), LLGRAD_CONST(three));
  CHECK(dx[0], 3 + 3 * x[1]);
  CHECK(dx[1], 3 * x[0]);
}

struct Model {
  double weights[4], *values;
};

/* Nothing but a copy follows `values`. */
static double weighed(struct Model *model, long n) {
  struct Model own = *model;
  double values[4], sum = 0;
  own.weights[n - 1] += 1;
  memcpy(values, own.values, n * sizeof *values);
  for (long i = 0; i < n; i++) sum += model->weights[i] * own.weights[i] * values[i];
  return sum;
}

static void pointer_beside_an_array(void) {
  double values[4] = {5, 6, 7, 8}, slopes[4] = {0};
  struct Model model = {{1, 2, 3, 4}, values}, shadow = {{0}, slopes};
  llgrad_reverse(weighed, LLGRAD_DUP(&model, &shadow), LLGRAD_CONST(three));
  CHECK(slopes[1], 4);
  CHECK(slopes[2], 12);
}

static double in_workspace(double *x, double *workspace, long n) {
  float small[2], *squares = n > 2 ? (float *)workspace : small;
  double sum = 0;
  for (long i = 0; i < n; i++) squares[i] = x[i] * x[i];
  for (long i = 0; i < n; i++) sum += squares[n - 1 - i] * x[i];
  return sum;
}

static void floats_among_doubles(void) {
  double x[3] = {1, 2, 3}, dx[3] = {0}, *workspace = calloc(2, 8), *shadow = calloc(2, 8);
  llgrad_reverse(in_workspace, LLGRAD_DUP(x, dx), LLGRAD_DUP(workspace, shadow), LLGRAD_CONST(three));
  CHECK(dx[0], 15);
  CHECK(dx[1], 12);
  CHECK(dx[2], 7);
  free(workspace), free(shadow);
}

static double refilled(double *x, long n) {
  union { double numbers[2]; char text[16]; } buffer;
  buffer.numbers[n % 3] = x[0] * x[0];
  double square = buffer.numbers[n % 3];
  strncpy(buffer.text, "", n + 13);
  return square + buffer.numbers[0];
}

/* The first sum looks like the start of a rounding, and the difference like its end. */
static double no_rounding(double *x) {
  volatile float kept = x[1] * 4e6;
  return ((float)x[0] + 0x1p23f) * 1e-6 + (kept - 0x1p23f) * 1e-6;
}

int main(void) {
  unread_scratch();
  pointer_beside_an_array();
  floats_among_doubles();

  double x[2] = {1.5, 2}, dx[2] = {0};
  llgrad_reverse(refilled, LLGRAD_DUP(x, dx), LLGRAD_CONST(three));
  CHECK(dx[0], 3);
  llgrad_reverse(no_rounding, LLGRAD_DUP(x, dx));
  CHECK(dx[1], 4);
}
