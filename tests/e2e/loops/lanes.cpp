// Iterations that run side by side give the function's own bits, for every remainder of the count.
#include "loops.hpp"

#include <sys/mman.h>

static double chains(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = x[i];
    for (int j = 0; j < n; j++) y = 0.9 * y + 0.1 * x[j] * y * y;
    sum += y;
  }
  return sum;
}

// The side that a lane does not take gives it a NaN.
static double unselected_nan(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double a = x[i] - 0.6, y = a > 0 ? sqrt(a) : a * a;
    for (int j = 0; j < n; j++) y = 0.9 * y + 0.01 * y * y;
    sum += y;
  }
  return sum;
}

static const double *volatile nowhere;

static double load_that_no_lane_makes(double *x, int n) {
  const double *factor = nowhere;
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = x[i];
    for (int j = 0; j < n; j++) y = 0.9 * y + 0.1 * x[j] * y;
    sum += y > 9 ? y * *factor : y;
  }
  return sum;
}

static double searches(double *x, int n) {
  static const double knots[] = {0, 0.35, 0.5, 0.6, 0.7, 0.85, 1};
  double sum = 0;
  for (int i = 0; i < n; i++) {
    int k = std::upper_bound(knots, knots + 7, x[i]) - knots - 1;
    sum += x[40 + k] * (x[i] - knots[k]) + x[41 + k];
  }
  return sum;
}

// The lanes that fail either test have an index far outside the array.
static double guarded_gathers(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double at = x[i] > 0.45 && x[i] < 0.8 ? 40 * x[i] : 1e12 * (x[i] - 0.6), term = x[i];
    if (at >= 0 && at < 47) {
      long k = at;
      term *= (at - k) * x[k + 1] + (k + 1 - at) * x[k] + x[i + 3];
    }
    sum += log1p(term * term) / (1 + x[i]);
  }
  return sum;
}

static double uneven_iterations(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double root = 1;
    while (fabs(root * root - x[i]) > 1e-13) root = (root + x[i] / root) / 2;
    sum += root;
  }
  return sum;
}

// Each term is `x[i]` to the power of `n + 1`.
static float powers(const float *x, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    float y = x[i];
    for (int j = 0; j < n; j++) y *= x[i];
    sum += y;
  }
  return sum;
}

// A long list is read ahead, for the cache. This one ends where the addresses do.
static const int *list_end;

static double over_a_list(double *x, int n) {
  const int *list = list_end - n;
  double sum = 0;
  for (int i = 0; i < n; i++) sum += 1e-6 * sqrt(1 + x[list[i]] * x[list[i] + 1]);
  return sum;
}

static void check_long_list() {
  const int count = 1 << 21, bytes = count * sizeof(int);
  int *list = static_cast<int *>(mmap(nullptr, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int i = 0; i < count; i++) list[i] = i * 7 % 47;
  mprotect(list + count, 4096, PROT_NONE);
  list_end = list + count;
  CHECK_LOOPS(over_a_list, 0, 9, count - 3);
}

int main() {
  check_long_list();
  for (int count = 0; count < 36; count++) {
    CHECK_LOOPS(chains, count);
    CHECK_LOOPS(unselected_nan, count);
    CHECK_LOOPS(load_that_no_lane_makes, count);
    CHECK_LOOPS(guarded_gathers, count);
    CHECK_LOOPS(searches, count);
    CHECK_LOOPS(uneven_iterations, count);

    float x[36], gradient[36] = {}, value;
    for (int i = 0; i < 36; i++) x[i] = 1 + 0.01f * sinf(i);
    llgrad_reverse(powers, LLGRAD_DUP(x, gradient), LLGRAD_CONST(count), LLGRAD_VALUE(&value));
    CHECK(value == powers(x, count), true);
    for (int i = 0; i < 36; i++) CHECK(gradient[i] / ((count + 1) * pow(x[i], count)), i < count);
  }
}
