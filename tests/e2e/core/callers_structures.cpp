// Structures of the caller's that the function grows, or reaches under two names.
#include "core.hpp"

#include <map>

static double accumulate(std::map<int, double> &sums, const double *x) {
  for (int i = 0; i < 9; i++) sums[i * 5 % 7] += x[i % 3] * x[0];
  double total = 0;
  for (auto &[key, sum] : sums) total += key * sum * sum;
  return total;
}

static void check_map() {
  Vector x{1.1, 2.2, 0.3}, dx(3);
  std::map<int, double> sums{{2, 1.5}}, d_sums{{2, 0}};
  llgrad::reverse(accumulate, llgrad::duplicated(sums, d_sums), llgrad::duplicated(x.data(), dx.data()));
  auto afresh = [](const Vector &p) {
    std::map<int, double> sums{{2, 1.5}};
    return accumulate(sums, p.data());
  };
  for (size_t i = 0; i < 3; i++) CHECK(dx[i], difference(afresh, x, i));
  CHECK(d_sums.size(), sums.size());
}

struct Series {
  double *terms;
  long length;
};

static double extend(Series *series, const double *x) {
  for (int i = 0; i < 40; i++, series->length++) {
    series->terms = (double *)realloc(series->terms, (series->length + 1) * sizeof(double));
    series->terms[series->length] = series->terms[series->length - 1] / 2 + *x;
  }
  return series->terms[series->length - 1] * series->terms[0];
}

static void check_realloc() {
  Series series{(double *)malloc(8), 1}, d_series{(double *)malloc(8), 1};
  double x = 3, dx = 0, tangent;
  series.terms[0] = 2, d_series.terms[0] = 1;
  llgrad_forward(extend, LLGRAD_DUP(&series, &d_series), LLGRAD_DUP(&x, &dx), LLGRAD_TANGENT(&tangent));
  CHECK(tangent, 6);
  free(series.terms), free(d_series.terms);
}

struct Holder {
  Holder *next;
  const double *data;
};

// The address goes in through one constant pointer, and comes out two links from the other.
static double keep_and_find(Holder *near, Holder *far, const double *x) {
  near->data = x;
  return far->next->next->data[0] * x[1];
}

static void check_aliased_holders() {
  Holder near{}, middle{&near}, far{&middle};
  double x[] = {1.1, 2.2}, dx[2] = {};
  llgrad::reverse(keep_and_find, llgrad::constant(&near), llgrad::constant(&far), llgrad::duplicated(x, dx));
  CHECK(dx[0], 2.2), CHECK(dx[1], 1.1);
}

static double scratch[3];
static double *volatile workspace = scratch;

static double through_scratch(const Vector &x) {
  double sum = scratch[0] = 0;
  for (int i = 0; i < 3; i++) workspace[i] = x[i] * x[i] + sum, sum += scratch[i];
  return scratch[0] * scratch[1] * workspace[2];
}

// Each inner request must find the side shadows clear, though the last left values in that memory.
static double twice(const Vector &x) {
  auto stale_then_fresh = [](const Vector &p) { return 0 * scratch[1] + through_scratch(p); };
  return llgrad::gradient(stale_then_fresh, x)[0] * llgrad::gradient(stale_then_fresh, x)[1];
}

struct Workspace {
  double x, *scratch;
};

// The buffer that is freed might be the caller's, but is the function's own.
static void check_own_scratch() {
  static volatile int count = 3;
  auto cube = [](Workspace &work) {
    if (!work.scratch) work.scratch = new double[count];
    for (int i = 0; i < count; i++) work.scratch[i] = work.x * (i ? work.scratch[i - 1] : 1);
    double result = work.scratch[count - 1];
    delete[] work.scratch;
    return result;
  };
  Workspace work{2, nullptr}, shadow{};
  llgrad::reverse(cube, llgrad::duplicated(work, shadow));
  CHECK(shadow.x, 12);
}

int main() {
  check_map();
  check_realloc();
  check_aliased_holders();
  check_own_scratch();
  CHECK_HESSIAN(through_scratch, {1.1, 2.2, 0.3});
  CHECK_GRADIENT(twice, {1.1, 2.2, 0.3});
}
