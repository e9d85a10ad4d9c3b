// Loops that LLVM vectorises with reductions, masks, gathers, strides and mixed widths.
#include <math.h>
#include <stdlib.h>

double f(const double *x, long n) {
  long count = 37 * n + 3;
  double *a = malloc(count * sizeof *a), *b = calloc(count, sizeof *b), sum = 0, peak = 0;
  float *narrow = malloc(count * sizeof *narrow);
  int *at = malloc(count * sizeof *at);
  for (int i = 0; i < count; i++) at[i] = i * 7 % 6;
  for (long i = 0; i < count; i++) a[i] = x[at[i]] + 0.0078125 * i;
  for (long i = 0; i < count; i++)
    if (a[i] > 1) b[i] = sqrt(a[i]);
  for (long i = 0; i < count; i++) narrow[i] = b[count - 1 - i];
  for (long i = 0; i < count / 2; i++) sum += a[2 * i] * b[2 * i + 1] + narrow[i];
  for (long i = 0; i < count; i++) peak = fmax(peak, fabs(a[i] - b[i]));
  free(a), free(b), free(narrow), free(at);
  return sum + peak;
}
