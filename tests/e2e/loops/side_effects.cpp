// A replay prints nothing and draws nothing, and leaves a generator where the function left it.
// flags: -pthread
#include "loops.hpp"

#include <random>
#include <thread>

static FILE *report;

static double prints_and_draws(double *x, int n) {
  for (int step = 0; step < n; step++) {
    llgrad_tape_budget(4096);
    for (int i = 0; i < 5; i++) x[i] += 1e-3 * (rand() % 3) * sin(x[i + 1]);
    fprintf(report, "%4d\n", step);
  }
  return x[0];
}

static thread_local std::mt19937 generator;

static double diffuses(double *x, int n) {
  std::normal_distribution<double> normal;
  generator.seed(n);
  for (int step = 0; step < n; step++) {
    llgrad_tape_budget(4096);
    for (int i = 0; i < 5; i++) x[i] += 1e-2 * normal(generator) * x[i + 1];
  }
  return x[0];
}

struct Outcome {
  Point x = start(), gradient = {};
  std::mt19937 last;

  void diffuse() {
    llgrad_reverse(diffuses, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(500));
    last = generator;
  }
};

int main() {
  report = tmpfile();
  Point x = start(), gradient = {};
  llgrad_reverse(prints_and_draws, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(500));
  CHECK(ftell(report), 500 * 5);
  CHECK_LOOPS(prints_and_draws, 0, 1, 500);

  CHECK_LOOPS(diffuses, 0, 1, 500);
  Outcome here, there;
  std::thread other(&Outcome::diffuse, &there);
  here.diffuse();
  other.join();
  diffuses(x.data(), 500);
  CHECK(here.last == generator && there.last == generator && here.gradient == there.gradient, true);
}
