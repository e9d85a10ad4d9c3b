// Memory that is reached in ways that an analysis of pointers can overlook.
#include "core.hpp"

#include <stdint.h>
#include <string.h>

// The optimiser must not know these.
static volatile int one = 1, twelve = 12;
static volatile unsigned wraps_to_two = 1431655766;

static double first[2], second[2];
static double *const table[] = {first, second};

static double constant_table(const Vector &x) {
  first[0] = x[0] * x[0];
  second[0] = x[0] * x[0] * x[1];
  return table[one][0] * x[0];
}

static double local_table(const Vector &x) {
  double *rows[] = {first, second, first};
  second[0] = x[0] * x[0] * x[1];
  return rows[one][0] * x[0];
}

static double chunked_copy(const Vector &x) {
  double from[8], to[8], sum = 0;
  for (int i = 0; i < 8; i++) from[i] = x[0] * i, to[i] = x[1] * x[1];
  int cut = twelve;
  memcpy(to, from, cut);
  memcpy((char *)to + cut, (char *)from + cut, sizeof to - cut);
  for (double value : to) sum += value * value;
  return sum;
}

static double copy_after_header(const Vector &x) {
  int n = x.size();
  char *sent = (char *)malloc(4 + 8 * n), *received = (char *)malloc(4 + 8 * n);
  memcpy(sent, &n, 4);
  memcpy(sent + 4, x.data(), 8 * n);
  memcpy(received, sent, 4 + 8 * n);
  double sum = 0, value;
  for (int i = 0; i < n; i++) memcpy(&value, received + 4 + 8 * i, 8), sum += value * value;
  free(sent), free(received);
  return sum;
}

static double end_pointer(const Vector &x) {
  char text[8] = "12 3", *end;
  double a[4] = {1, 2, 3, 4};
  strtol(text, &end, 10);
  a[end - text] = x[0] * x[1];
  text[2] = 1;
  *end = 5;
  return a[2] * x[0] * text[2];
}

static double wrapping_index(const Vector &x) {
  double a[6] = {1, 2, 3, 4, 5, 6};
  a[wraps_to_two * 3u] = x[0] * x[1];
  return a[2] * x[0];
}

static double reuse_as_integers(const double *x, void *workspace, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * ((double *)workspace)[i];
  for (int i = 0; i < n; i++) ((long *)workspace)[i] = i;
  return sum;
}

static double rows_times_vector(double **rows, double **vector, int n, int m) {
  double sum = 0, *w = vector[0];
  int i = 0;
  do {
    double *row = rows[i];
    int j = 0;
    do sum += w[j] * row[j];
    while (++j < m);
  } while (++i < n);
  return sum;
}

int main() {
  Vector x{1.3, 2.7}, dx(2);
  CHECK_GRADIENT(constant_table, x);
  CHECK_GRADIENT(local_table, x);
  CHECK_GRADIENT(chunked_copy, x);
  CHECK_GRADIENT(copy_after_header, x);
  CHECK_GRADIENT(end_pointer, x);
  CHECK_GRADIENT(wrapping_index, x);

  double *workspace = (double *)malloc(2 * sizeof *workspace);
  workspace[0] = 3, workspace[1] = 4;
  llgrad_reverse(reuse_as_integers, LLGRAD_DUP(x.data(), dx.data()), LLGRAD_CONST(workspace), LLGRAD_CONST(2));
  CHECK(dx[0], 3);
  CHECK(dx[1], 4);
  free(workspace);

  double a[3][2] = {{1, 2}, {3, 4}, {5, 6}}, da[3][2] = {};
  double *rows[] = {a[0], a[1], a[2]}, *d_rows[] = {da[0], da[1], da[2]};
  llgrad_reverse(rows_times_vector, LLGRAD_DUP(rows, d_rows), LLGRAD_DUP(rows + 2, d_rows + 2), LLGRAD_CONST(2),
                 LLGRAD_CONST(2));
  CHECK(da[0][0], 5);
  CHECK(da[1][1], 6);
  CHECK(da[2][0], 4);
  CHECK(da[2][1], 6);
}
