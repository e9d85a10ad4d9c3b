// Compares the gradient of `double f(double *x, int n)`, which may write to `x`, with the function itself.
#include "../requests/check.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <llgrad.h>
#include <sys/resource.h>
#include <vector>

using Point = std::array<double, 48>;
using Function = double(double *x, int n);

// Reverse mode must leave the same bits in the value and in `x`, and draw as many numbers from `rand`.
// Its slope along a direction must be that of forward mode, and of central differences.
#define CHECK_LOOPS(f, ...) \
  for (int n : {__VA_ARGS__}) check_loops<f>(n, #f)

inline Point start() {
  Point x;
  for (size_t i = 0; i < x.size(); i++) x[i] = 0.6 + 0.3 * sin(1.7 * i + 0.4);
  srand(1);
  return x;
}

inline double dot(const Point &a, const Point &b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); i++) sum += a[i] * b[i];
  return sum;
}

// A compiler for a GPU chooses which products to fuse with a sum.
inline bool same(double a, double b) {
#ifdef __CUDA__
  return fabs(a - b) <= 1e-12 * (1 + fabs(b));
#else
  return a == b;
#endif
}

template <Function f> void check_loops(int n, const char *name) {
  auto require = [&](bool holds, const char *what) {
    if (!holds) fprintf(stderr, "%s, with n = %d: wrong %s\n", name, n, what), exit(1);
  };
  Point seeds, direction;
  for (size_t i = 0; i < seeds.size(); i++) seeds[i] = 0.1 * cos(3 * i), direction[i] = cos(i);

  Point plain = start();
  double wanted = f(plain.data(), n), value, tangent;
  int next_draw = rand();
  Point x = start(), gradient = seeds;
  llgrad_reverse(f, LLGRAD_DUP(x.data(), gradient.data()), LLGRAD_CONST(n), LLGRAD_VALUE(&value));
  require(same(value, wanted), "value");
  require(std::equal(x.begin(), x.end(), plain.begin(), same), "memory");
  require(rand() == next_draw, "number of draws");

  Point tangents = direction;
  x = start();
  llgrad_forward(f, LLGRAD_DUP(x.data(), tangents.data()), LLGRAD_CONST(n), LLGRAD_TANGENT(&tangent),
                 LLGRAD_VALUE(&value));
  require(same(value, wanted), "value in forward mode");
  auto along = [&](double step) {
    x = start();
    for (size_t i = 0; i < x.size(); i++) x[i] += step * direction[i];
    double result = f(x.data(), n);
    return result + dot(seeds, x);
  };
  double slope = tangent + dot(seeds, tangents), difference = (along(1e-6) - along(-1e-6)) / 2e-6;
  require(fabs(slope - difference) <= 1e-5 * (1 + fabs(slope)), "tangent");
  require(fabs(slope - dot(gradient, direction)) <= 1e-10 * (1 + fabs(slope)), "gradient");
}

inline long peak_megabytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}
