/* Prints one version of `f` at several points. Each version gets a process, since some keep state. */
#include <stdio.h>
#include <string.h>

double f(const double *x, long n), f_transformed(const double *x, long n);

int main(int argc, char **argv) {
  double (*version)(const double *, long) = strcmp(argv[argc - 1], "original") ? f_transformed : f;
  const double points[][8] = {
      {0.7, 1.3, -0.4, 2.1, 0.25, -1.6},
      {0.6, 1.1, -0.7, 1.9, 0.45, -1.2, 0.3},
      {0.8, 1.4, -0.2, 2.3, 0.15, -1.9, 0.5, 1.2},
  };
  for (int i = 0; i < 3; i++) printf("%.17g\n", version(points[i], 6 + i));
}
