// Checkpointed loops that allocate what later iterations use.
// flags: -fllgrad-tape-budget=2KiB
#include "loops.hpp"

#include <malloc.h>
#include <memory>

using Vector = std::vector<double>;

static Vector advanced(const Vector &u) {
  Vector next(u.size());
  for (size_t i = 0; i < u.size(); i++) next[i] += u[i] + 1e-3 * sin(u[(i + 1) % u.size()]);
  return next;
}

static double moved(double *x, int n) {
  Vector u(x, x + 30);
  for (int step = 0; step < n; step++) u = advanced(u);
  return u[0] * u[29];
}

static double twice_with_old_states(double *x, int n) {
  Vector u(x, x + 12), old = u;
  for (int step = 0; step < n; step++) {
    Vector next = advanced(u);
    for (int i = 0; i < 12; i++) next[i] += 1e-3 * old[i] * u[i];
    if (step % 7 == 0) old = std::move(u);
    u = std::move(next);
  }
  u[0] *= old[1];
  for (int step = 0; step < n; step++) u = advanced(u);
  return u[0] * u[11];
}

static double zeroed_and_resized(double *x, int n) {
  int size = 9;
  double *u = (double *)malloc(size * sizeof *u);
  std::copy(x, x + size, u);
  for (int step = 0; step < n; step++) {
    int new_size = 8 + step % 3;
    double *next = (double *)calloc(new_size, sizeof *next);
    for (int i = 0; i < 8; i++) next[i] += u[i] + 1e-3 * sin(u[size - 1 - i]);
    free(u);
    u = next, size = new_size;
  }
  double result = u[0] * u[7];
  free(u);
  return result;
}

static double with_a_history(double *x, int n) {
  Vector u(x, x + 9), history{x[9]};
  for (int step = 0; step < n; step++) {
    u = advanced(u);
    u[0] += 1e-3 * history[step / 2] * u[1];
    history.push_back(u[step % 9]);
  }
  return u[0] * history[n / 3];
}

static double on_a_grid(double *x, int n) {
  std::vector<Vector> u(n % 2 + 4, Vector(x, x + 6)), next = u;
  for (int step = 0; step < n; step++) {
    for (size_t i = 1; i < u.size(); i++)
      for (int j = 1; j < 6; j++) next[i][j] = u[i][j] + 1e-3 * u[i - 1][j] * sin(u[i][j - 1]);
    std::swap(u, next);
  }
  return u[3][5] * u[1][1];
}

int main() {
  CHECK_LOOPS(moved, 0, 1, 2, 301);
  CHECK_LOOPS(twice_with_old_states, 0, 1, 8, 150);
  CHECK_LOOPS(zeroed_and_resized, 0, 1, 301);
  CHECK_LOOPS(with_a_history, 0, 1, 301);
  CHECK_LOOPS(on_a_grid, 0, 1, 100, 101);
  size_t in_use[2];
  for (size_t &bytes : in_use) {
    for (int round = 0; round < 10; round++) CHECK_LOOPS(moved, 301);
    bytes = mallinfo2().uordblks;
  }
  // The allocator's caches count as in use.
  CHECK(in_use[1] < in_use[0] + 20000, true);
}
