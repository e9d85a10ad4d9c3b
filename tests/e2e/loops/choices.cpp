// A minimum's derivative is its winner's, a clamp's that of the bound that it meets.
#include "loops.hpp"

static double first_of_ties(double *x, int n) {
  double least = x[9];
  for (int i = 0; i < n; i++)
    if (x[i] * x[i] < least) least = x[i] * x[i];
  return least;
}

static double last_of_ties(double *x, int n) {
  double least = x[9];
  for (int i = 0; i < n; i++)
    if (x[i] * x[i] <= least) least = x[i] * x[i];
  return least;
}

template <Function f> static void check_winner(int n, int winner, double slope) {
  double x[10] = {INFINITY, 3, -2, NAN, 2, 5, 0, 0, 0, 20}, gradient[10] = {};
  llgrad_reverse(f, LLGRAD_DUP(x, gradient), LLGRAD_CONST(n));
  for (int i = 0; i < 10; i++) {
    double direction[10] = {}, tangent;
    direction[i] = 1;
    llgrad_forward(f, LLGRAD_DUP(x, direction), LLGRAD_CONST(n), LLGRAD_TANGENT(&tangent));
    CHECK(gradient[i], i == winner ? slope : 0);
    CHECK(tangent, gradient[i]);
  }
}

static double nearest_with_payload(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double least = 9, payload = x[47];
    for (int j = 0; j < n; j++) {
      double distance = (x[i] - x[j + 20]) * (x[i] - x[j + 20]);
      if (distance < least) least = distance, payload = sin(x[j]);
    }
    sum += least + payload;
  }
  return sum;
}

// The runner-up is an earlier winner.
static double two_least(double *x, int n) {
  double first = 9, second = 9;
  for (int i = 0; i < n; i++) {
    double y = sin(9 * x[i]);
    if (y < first) second = first, first = y;
    else if (y < second) second = y;
  }
  return first + 2 * second;
}

static double clamped(double *x, int n) {
  double sum = 0, low = x[47] / 2;
  for (int i = 0; i < n; i++) sum += std::clamp(x[i] * x[i], low, low + 0.3) * std::max(x[i], x[i + 1]);
  return sum;
}

int main() {
  check_winner<first_of_ties>(0, 9, 1);
  check_winner<first_of_ties>(1, 9, 1);
  check_winner<first_of_ties>(6, 2, -4);
  check_winner<last_of_ties>(6, 4, 4);
  CHECK_LOOPS(nearest_with_payload, 0, 1, 19);
  CHECK_LOOPS(two_least, 0, 1, 2, 37);
  CHECK_LOOPS(clamped, 0, 1, 37);
}
