// Sums whose iterations are reversed as soon as they have run.
#include "loops.hpp"

#include <random>

static double weighted(double *x, int n) {
  double exponentials = 0, squares = 0;
  for (int i = 0; i < n; i++) exponentials += exp(x[i]), squares += x[i] * x[i];
  return n > 3 ? exponentials / n - 2 * squares : squares;
}

static double with_scratch(double *x, int n) {
  std::vector<double> scratch(n);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) scratch[j] = sin(x[i] * x[j]);
    for (int j = 0; j < n; j++) sum += scratch[j] * scratch[n - 1 - j];
  }
  return sum;
}

static double with_allocations(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double *powers = (double *)malloc((i + 1) * sizeof *powers);
    powers[0] = x[i];
    for (int j = 1; j <= i; j++) powers[j] = powers[j - 1] * x[j] + 0.1;
    sum += powers[i] * powers[i / 2];
    free(powers);
  }
  return sum;
}

static double with_random_numbers(double *x, int n) {
  std::mt19937 generator(7);
  std::normal_distribution<double> normal;
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(x[0] * normal(generator) + x[rand() % 8]);
  return sum + 1e-9 * generator();
}

// The seeds of the outputs lie where the loop adds the adjoints of its inputs.
static double into_its_inputs(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += sin(x[i]) * x[0];
  x[0] = sum, x[1] += 2 * sum;
  return sum;
}

static double two_loops(double *x, int n) {
  double scale = exp(x[40]), sum = x[41];
  for (int i = 0; i < n; i++) sum += sin(scale * x[i]);
  for (int i = 0; i < n; i++)
    if (x[i] > 0.6) sum -= scale * log(x[i]);
  return sum;
}

int main() {
  CHECK_LOOPS(weighted, 0, 1, 3, 37);
  CHECK_LOOPS(with_scratch, 0, 1, 2, 19);
  CHECK_LOOPS(with_allocations, 0, 1, 19);
  CHECK_LOOPS(with_random_numbers, 0, 1, 301);
  CHECK_LOOPS(into_its_inputs, 0, 1, 2, 37);
  CHECK_LOOPS(two_loops, 0, 1, 37);
}
