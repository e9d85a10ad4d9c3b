/* Takes the steps that its arguments name, in order, and prints rows of numbers. It judges nothing.
 *
 *   reverse, forward   the value and the gradient, in that mode
 *   differences STEP   the same from `f` alone, by central differences of fourth order
 *   threads            a row of each mode from each round of several threads that run at once
 *   footprint          live heap bytes, mappings and mapped bytes; then again after many derivatives
 */
#include "subject.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 6, THREADS = 4, THREAD_ROUNDS = 50, FOOTPRINT_ROUNDS = 500 };

/* Read-only, so that a derivative that writes to its input crashes. */
static const double point[N] = {0.7, 1.3, -0.4, 2.1, 0.25, -1.6};

struct row {
  double value, gradient[N];
};

static void print(struct row row) {
  flockfile(stdout);
  printf("%.17g", row.value);
  for (int i = 0; i < N; i++) printf(" %.17g", row.gradient[i]);
  printf("\n");
  funlockfile(stdout);
}

static struct row reverse(void) {
  struct row row = {0};
  row.value = f_reverse(point, row.gradient, N);
  return row;
}

static struct row forward(void) {
  struct row row;
  for (int i = 0; i < N; i++) {
    double direction[N] = {0};
    direction[i] = 1;
    row.value = f_forward(point, direction, N, &row.gradient[i]);
  }
  return row;
}

static double moved(int i, double distance) {
  double x[N];
  memcpy(x, point, sizeof x);
  x[i] += distance;
  return f(x, N);
}

static struct row differences(double h) {
  struct row row = {.value = f(point, N)};
  for (int i = 0; i < N; i++)
    row.gradient[i] = (8 * (moved(i, h) - moved(i, -h)) - (moved(i, 2 * h) - moved(i, -2 * h))) / (12 * h);
  return row;
}

static void *work(void *start) {
  struct row rows[2 * THREAD_ROUNDS];
  pthread_barrier_wait(start);
  for (int i = 0; i < 2 * THREAD_ROUNDS; i++) rows[i] = i % 2 ? forward() : reverse();
  for (int i = 0; i < 2 * THREAD_ROUNDS; i++) print(rows[i]);
  return NULL;
}

static void threads(void) {
  pthread_t workers[THREADS];
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, THREADS);
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&workers[i], NULL, work, &start)) abort();
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
  pthread_barrier_destroy(&start);
}

struct memory {
  size_t heap_bytes, mappings, mapped_bytes;
};

/* The heap's and the stack's own mappings are left out, since they keep their largest size. */
static struct memory memory_after(int rounds) {
  while (rounds--) reverse(), forward();
  struct mallinfo2 heap = mallinfo2();
  struct memory memory = {.heap_bytes = heap.uordblks + heap.hblkhd};
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[4096];
  for (size_t start, end; fgets(line, sizeof line, maps) && sscanf(line, "%zx-%zx", &start, &end) == 2;)
    if (!strstr(line, "[heap]") && !strstr(line, "[stack]")) {
      memory.mappings++;
      memory.mapped_bytes += end - start;
    }
  fclose(maps);
  return memory;
}

static void footprint(void) {
  memory_after(1); /* The first derivatives and the first measurement both allocate for good. */
  struct memory before = memory_after(1), after = memory_after(FOOTPRINT_ROUNDS);
  printf("%zu %zu %zu\n", before.heap_bytes, before.mappings, before.mapped_bytes);
  printf("%zu %zu %zu\n", after.heap_bytes, after.mappings, after.mapped_bytes);
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "reverse")) print(reverse());
    else if (!strcmp(argv[i], "forward")) print(forward());
    else if (!strcmp(argv[i], "differences") && i + 1 < argc) print(differences(atof(argv[++i])));
    else if (!strcmp(argv[i], "threads")) threads();
    else if (!strcmp(argv[i], "footprint")) footprint();
    else return 2;
  }
}
