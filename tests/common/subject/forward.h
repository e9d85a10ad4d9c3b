/* The request for forward mode. `-include` adds it to the file that defines `f`. */
#include "subject.h"

#include <llgrad.h>

double f_forward(const double *x, const double *direction, long n, double *tangent) {
  double value;
  llgrad_forward(f, LLGRAD_DUP(x, direction), LLGRAD_CONST(n), LLGRAD_VALUE(&value), LLGRAD_TANGENT(tangent));
  return value;
}
