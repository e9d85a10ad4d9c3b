// flags: -Wall -Wextra -Wpedantic -Werror
// Shadows whose types differ harmlessly from those of their primals.
#include "check.h"

#include <llgrad.h>

typedef struct { float weight; int count; } Term;
struct Opaque;

static double product(const double *x) { return x[0] * x[1]; }
static double opaque(struct Opaque *x) { return product((const double *)x); }
static double first_row(const double *const *rows) { return product(rows[0]); }
static double weighted(Term term, double x) { return term.weight * term.count * x; }

int main(void) {
  const double x[2] = {2, 3}, matrix[1][2] = {{2, 3}}, *const rows[1] = {x};
  double dx[2] = {0, 0}, d_matrix[1][2] = {{0, 0}}, *d_rows[1] = {dx}, *next = dx, slope;
  llgrad_reverse(product, LLGRAD_DUP(x, next++));
  CHECK(next - dx, 1);
  llgrad_reverse(product, LLGRAD_DUP(x, (void *)dx));
  llgrad_reverse(opaque, LLGRAD_DUP((const struct Opaque *)x, (struct Opaque *)dx));
  llgrad_reverse(first_row, LLGRAD_DUP(rows, d_rows));
  CHECK(dx[0], 12);
  llgrad_reverse(product, LLGRAD_DUP(matrix, d_matrix));
  CHECK(d_matrix[0][1], 2);

  // A float that shares a register with an integer can be constant, or have a tangent.
  Term term = {2, 3}, d_term = {1, 0};
  llgrad_reverse(weighted, LLGRAD_CONST(term), LLGRAD_ACTIVE(5.0, &slope));
  CHECK(slope, 6);
  llgrad_forward(weighted, LLGRAD_DUP(term, d_term), LLGRAD_CONST(5.0), LLGRAD_TANGENT(&slope));
  CHECK(slope, 15);
}
