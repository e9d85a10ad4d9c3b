// Without fusion or checkpoints, each of these would save several times the memory that it is allowed.
#include "loops.hpp"

enum { SIZE = 40 };

// A rotation of each pair, by an angle that depends on the state.
static void advance(double *u) {
  for (int i = 0; i < SIZE; i += 2) {
    double angle = 1e-5 * u[i] * u[i + 1];
    u[i] += angle * u[i + 1];
    u[i + 1] -= angle * u[i];
  }
}

static double sum_of_items(double *x, int n) {
  double sum = 0;
  for (int item = 0; item < n; item++) {
    std::vector<double> u(SIZE);
    for (int i = 0; i < SIZE; i++) u[i] = x[i] + 1e-6 * item;
    advance(u.data());
    sum += u[item % SIZE];
  }
  return sum / n;
}

// The adjoint of these sums is known only after their loops.
static double root_of_items(double *x, int n) { return std::sqrt(1 + std::pow(sum_of_items(x, n), 2)); }

static const std::vector<char> data(4000000, 1);

static double log_of_terms(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < 20 * n; i++) sum += std::exp(x[0] * data[i]) * std::sin(x[1] + 1e-7 * i);
  return std::log(1 + sum * sum / n / n);
}

static double budget_of_a_loop(double *x, int n) {
  for (int step = 0; step < n; step++) llgrad_tape_budget(2 << 20), advance(x);
  return x[0];
}

static double budget_of_a_request(double *x, int n) {
  llgrad_tape_budget(2 << 20);
  for (int step = 0; step < n / 2; step++) advance(x);
  for (int step = 0; step < n / 2 && x[0] < 9; step++) advance(x + 1);
  return x[0];
}

static double sum_of_simulations(double *x, int n) {
  llgrad_tape_budget(2 << 20);
  double sum = 0;
  for (int item = 0; item < 2 + n % 2; item++) {
    std::vector<double> u(x + item, x + item + SIZE);
    for (int step = 0; step < n; step++) advance(u.data());
    sum += u[0];
  }
  return sum;
}

int main() {
  long before = peak_megabytes();
  CHECK_LOOPS(sum_of_items, 200000);
  CHECK(peak_megabytes() - before < 25, true);
  CHECK_LOOPS(root_of_items, 200000);
  CHECK(peak_megabytes() - before < 25, true);
  CHECK_LOOPS(log_of_terms, 200000);
  CHECK(peak_megabytes() - before < 25, true);
  CHECK_LOOPS(budget_of_a_loop, 200000);
  CHECK(peak_megabytes() - before < 25, true);
  CHECK_LOOPS(budget_of_a_request, 200000);
  CHECK(peak_megabytes() - before < 25, true);
  CHECK_LOOPS(sum_of_simulations, 200000);
  CHECK(peak_megabytes() - before < 25, true);
}
