// Branches, early exits and recursion, at points that take different paths.
#include "core.hpp"

static double branches(const Vector &x) {
  double y = 1;
  for (size_t i = 0; i < x.size(); i++) {
    if (x[i] < 0) y += y * x[i];
    else if (x[i] > 1 && y > 0.5) y = exp(-y) * x[i];
    switch (i % 3) {
    case 0: y += x[0]; [[fallthrough]];
    case 1: y *= cos(x[i]); break;
    default: continue;
    }
    y += 0.5;
  }
  return y;
}

static double newton(const Vector &x) {
  double root = 3;
  while (true) {
    double step = (root * root - x[0] * x[0] - exp(x[1])) / (2 * root);
    if (fabs(step) < 1e-14) break;
    root -= step;
  }
  return root;
}

static double exits(const Vector &x) {
  double sum = 0.1;
  for (int pass = 0; pass < 4; pass++)
    for (size_t i = 0; i < x.size(); i++) {
      if (x[i] < -1) break;
      if (x[i] < 0) continue;
      sum += sum * x[i];
      if (sum > 9) return sum * x[pass];
    }
  return sqrt(sum);
}

static double odd(double y, double k, int depth);
static double even(double y, double k, int depth) { return depth ? odd(sin(y), k, depth - 1) * k : y; }
static double odd(double y, double k, int depth) { return even(y * k, k, depth) + even(y, y, depth / 2); }
static double mutual(const Vector &x) { return even(x[0], x[1], x.size()); }

// Long enough for the tape to grow several times.
static double long_loop(const Vector &x) {
  double y = x[0];
  for (int i = 0; i < 1000000; i++) y += 1e-6 * sin(y * x[1]);
  return y;
}

int main() {
  for (const Vector &x : {Vector{0.7, 1.3, -0.4, 2.1, 0.25}, Vector{0.2, -0.6, -1.5, 1.2}, Vector{-1.1, 0.4}}) {
    CHECK_GRADIENT(branches, x);
    CHECK_GRADIENT(newton, x);
    CHECK_GRADIENT(exits, x);
    CHECK_GRADIENT(mutual, x);
    CHECK_GRADIENT(long_loop, x);
  }
}
