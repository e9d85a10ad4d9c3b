// Under a budget this small, nearly every step of each loop is replayed.
// flags: -fllgrad-tape-budget=2KiB
#include "loops.hpp"

#include <ctime>

static void advance(double *u, int size) {
  for (int i = 0; i < size; i++) u[i] += 1e-3 * sin(u[(i + 1) % size]);
}

static double in_registers(double *x, int n) {
  float drift = 0.5f;
  double y = x[0];
  for (int step = 0; step < n; step++) y += 1e-3 * sin(y * x[1]) * drift, drift = 1.25f - drift;
  return y;
}

static double in_the_callers_memory(double *x, int n) {
  for (int step = 0; step < n; step++) advance(x, 30);
  std::reverse(x, x + 20);
  return x[0] * x[19];
}

static double until_it_arrives(double *x, int n) {
  double u[9];
  std::copy(x, x + 9, u);
  while (u[0] < x[0] + 1e-3 * (n - 0.5)) advance(u, 9);
  return u[0] * u[5];
}

static double swapped_buffers(double *x, int n) {
  std::vector<double> u(x, x + 30), next(30);
  for (int step = 0; step < n; step++) {
    for (int i = 0; i < 30; i++) next[i] = u[i] + 1e-3 * sin(u[(i + 1) % 30]);
    u.swap(next);
  }
  for (int i = 0; i < 30; i++) x[i] = u[i] * next[i];
  return u[3];
}

static double state[8];
static int clock_ticks;

static double in_globals(double *x, int n) {
  std::copy(x, x + 8, state);
  for (clock_ticks = 0; clock_ticks < n; clock_ticks++) state[clock_ticks % 8] *= 1 + 1e-3 * state[0];
  return state[1] * state[2];
}

static double variable_lengths(double *x, int n) {
  int size = n % 7 + 3;
  double u[size];
  std::copy(x, x + size, u);
  for (int step = 0; step < n; step++) {
    double slopes[size];
    for (int i = 0; i < size; i++) slopes[i] = sin(u[(i + 1) % size]);
    for (int i = 0; i < size; i++) u[i] += 1e-3 * slopes[i] * u[i];
  }
  return u[0] * u[1];
}

static double one_after_another(double *x, int n) {
  std::vector<double> u(x, x + 9);
  for (int step = 0; step < n; step++) advance(u.data(), 9);
  for (int i = 0; i < 9; i++) x[i] *= u[i];
  for (int step = 0; step < n; step++) advance(x, 9);
  return u[0] * x[0];
}

static double within_a_sum(double *x, int n) {
  double sum = 0;
  for (int item = 0; item < n % 4 + 2; item++) {
    double u[9];
    std::copy(x + item, x + item + 9, u);
    for (int step = 0; step < n; step++) advance(u, 9), u[0] += 1e-4 * (rand() % 3) * u[1];
    sum += u[0] * u[1];
  }
  return sum;
}

// The writes between the loops are undone, and the second loop notes `a` as a whole.
static double undone_between_loops(double *x, int n) {
  double a[20], b[20], sum = 0;
  for (int i = 0; i < 20; i++) a[i] = x[i], b[i] = x[i] / 2;
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < 20; j++)
      for (int k = 0; k < 20; k++) sum = 0.99 * sum + 1e-2 * a[i] * a[j] * a[k];
  for (int step = 0; step < n; step++) advance(b, 20);
  for (int i = 0; i < 20; i++) a[i] = b[i] * b[i];
  for (int step = 0; step < n; step++)
    for (int i = 0; i < 20; i++) a[i] += 1e-3 * sin(a[(i + 1) % 20]);
  return sum * a[0];
}

static double by_the_clock(double *x, int n) {
  double y = x[0];
  for (time_t now = 0; now < 60 * n; now += 60) y += 1e-5 * sin(y) * gmtime(&now)->tm_hour;
  return y;
}

// One write reaches the loop's state, or a frame that is gone when the loop is replayed.
__attribute__((noinline)) static double deeper(double *u, int depth) {
  double own[9];
  std::copy(u, u + 9, own);
  u[depth] += depth ? 0.1 * deeper(own, depth - 1) : 0.1;
  return u[0] * u[8];
}

static double before_a_recursion(double *x, int n) {
  for (int step = 0; step < n; step++) advance(x, 9);
  return deeper(x, n % 3 + 2);
}

// Too large to be inlined, so the frame that holds `work` is gone when its loop is replayed.
#define FOUR(statement) statement statement statement statement
static double with_a_frame(double y, int n) {
  for (int step = 0; step < n; step++) {
    int work[64];
    for (int i = 0; i < 64; i++) work[i] = i ^ step;
    FOUR(FOUR(FOUR(y += 1e-6 * sin(y) * work[(work[step % 64] + 1) % 64];)))
  }
  return y;
}

static double in_two_callees(double *x, int n) { return with_a_frame(x[0], n) * with_a_frame(x[1], n + 1); }

// The stack is restored after the loop, to where its last iteration had it.
static double leaves_with_an_array(double *x, int n) {
  double y = x[0];
  for (int step = 0; step < n; step++) {
    double own[n + 2];
    memcpy(own, x + step, (n + 2) * sizeof *own);
    if (own[n] < 0.4) break;
    for (int i = 0; i < n; i++) y += 0.1 * own[i] * y;
  }
  return y;
}

// The sum's adjoint is known from what the checkpointed loop gave.
static double weighs_a_sum(double *x, int n) {
  double y = x[0], sum = 0;
  if (n > 0) {
    for (int step = 0; step < n; step++) y += 1e-3 * sin(y);
    for (int i = 0; i < n % 40; i++) sum += tanh(x[i]);
  }
  return sum * sin(y);
}

// The cache's side shadow is first used between the replays of the two loops.
double cache[4];
const double *factors = new double[2]{0.5, 0.25};

static double around_a_cache(double *x, int n) {
  double y = n ? x[4] : x[4] * factors[1];
  for (int i = 0; i < 2 + n % 2; i++) cache[i] = 2 * x[i];
  for (int step = 0; step < n; step++) y += 1e-3 * sin(y);
  for (int i = 0; i < 2 + n % 2; i++) y += y * cache[i];
  for (int step = 0; step < n; step++) y += 1e-3 * cos(y);
  return y;
}

int main() {
  CHECK_LOOPS(leaves_with_an_array, 0, 1, 5, 9);
  CHECK_LOOPS(weighs_a_sum, 0, 301);
  CHECK_LOOPS(in_two_callees, 50);
  CHECK_LOOPS(undone_between_loops, 0, 300);
  CHECK_LOOPS(by_the_clock, 3000);
  CHECK_LOOPS(before_a_recursion, 40);
  CHECK_LOOPS(in_registers, 0, 1, 2, 3001);
  CHECK_LOOPS(in_the_callers_memory, 0, 1, 2, 301);
  CHECK_LOOPS(until_it_arrives, 0, 1, 301);
  CHECK_LOOPS(swapped_buffers, 0, 1, 300, 301);
  CHECK_LOOPS(in_globals, 0, 1, 1001);
  CHECK_LOOPS(variable_lengths, 0, 1, 301);
  CHECK_LOOPS(one_after_another, 0, 1, 301);
  CHECK_LOOPS(within_a_sum, 0, 1, 301);
  CHECK_LOOPS(around_a_cache, 1, 1001);
  in_globals(start().data(), 5);
  Point x = start(), gradient = {};
  llgrad_reverse(in_globals, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(1001));
  CHECK(clock_ticks, 1001);
}
