// Times the gradient of a million steps over 10,000 doubles, which needs checkpoints, and checks it
// against forward mode. Other sizes can be given as arguments: STATES STEPS.
#include <llgrad.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

// Diffusion with logistic growth.
__attribute__((noinline)) double energy(const double *start, double k, int n, long steps) {
  double *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *u);
  memcpy(u, start, n * sizeof *u);
  memcpy(next, start, n * sizeof *u);
  for (long step = 0; step < steps; step++) {
    for (int i = 1; i < n - 1; i++)
      next[i] = u[i] + k * (u[i - 1] - 2 * u[i] + u[i + 1]) + 1e-6 * u[i] * (1 - u[i]);
    double *old = u;
    u = next, next = old;
  }
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  free(u), free(next);
  return sum;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int count, char **words) {
  int n = count > 1 ? atoi(words[1]) : 10000;
  long steps = count > 2 ? atol(words[2]) : 1000000;
  double *start = malloc(n * sizeof *start), *direction = malloc(n * sizeof *start);
  double *gradient = calloc(n, sizeof *start), by_k, value, tangent;
  for (int i = 0; i < n; i++)
    start[i] = 0.5 + 0.4 * sin(1e-3 * i * i), direction[i] = 1 + cos(i);

  double before = now();
  volatile double plain = energy(start, 0.2, n, steps);
  double between = now();
  llgrad_reverse(energy, LLGRAD_DUP(start, gradient), LLGRAD_ACTIVE(0.2, &by_k), LLGRAD_CONST(n),
                 LLGRAD_CONST(steps), LLGRAD_VALUE(&value));
  double after = now();
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);

  llgrad_forward(energy, LLGRAD_DUP(start, direction), LLGRAD_DUP(0.2, 1.0), LLGRAD_CONST(n),
                 LLGRAD_CONST(steps), LLGRAD_TANGENT(&tangent));
  double slope = by_k;
  for (int i = 0; i < n; i++)
    slope += gradient[i] * direction[i];
  double error = fabs(slope / tangent - 1);
  printf("primal %.2f s, gradient %.2f times that, %ld MB, off forward mode by %.1g\n",
         between - before, (after - between) / (between - before), usage.ru_maxrss >> 10, error);
  return !(error < 1e-9 && value == plain);
}
