/* The request for reverse mode. `-include` adds it to the file that defines `f`. */
#include "subject.h"

#include <llgrad.h>

double f_reverse(const double *x, double *gradient, long n) {
  double value;
  llgrad_reverse(f, LLGRAD_DUP(x, gradient), LLGRAD_CONST(n), LLGRAD_VALUE(&value));
  return value;
}
