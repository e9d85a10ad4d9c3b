#include <stdio.h>

/* rustc passes a slice as its address and its length. */
double f_reverse(const double *x, double *dx, size_t length, double seed);

int main(void) {
  double x[] = {0.7, 1.3, -0.4, 2.1, 0.25}, dx[5] = {0};
  printf("%.17g\n", f_reverse(x, dx, 5, 1));
  for (int i = 0; i < 5; i++) printf("%.17g\n", dx[i]);
}
