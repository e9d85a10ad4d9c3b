/* A function under test, and its derivatives. All three return its value. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

double f(const double *x, long n);
double f_reverse(const double *x, double *gradient, long n);
double f_forward(const double *x, const double *direction, long n, double *tangent);

#ifdef __cplusplus
}
#endif
