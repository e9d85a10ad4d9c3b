/* Ends the program if a result is not what its closed form says. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(got, want) check((got), (want), #got, __LINE__)

static void check(double got, double want, const char *text, int line) {
  if (!(fabs(got - want) <= 1e-6 * (1 + fabs(want)))) {
    fprintf(stderr, "line %d: %s is %.9g, not %.9g\n", line, text, got, want);
    exit(1);
  }
}
