// Checks a table of expressions: the derivative has the function's own value, bit for bit.
#include "../core/core.hpp"

#include <cstring>

#define ROW(...) \
  if (row-- == 0) return __VA_ARGS__;

// What a table gives after its last row.
constexpr double END = -12345;

inline void check_same(double got, double want, const char *name) {
  if (got == want || (isnan(got) && isnan(want))) return;
  fprintf(stderr, "%s: the value is %a, not %a\n", name, got, want);
  exit(1);
}

// Calls `visit` with each row as a function of a vector, and with a name for it.
template <auto table, class Visit> void each_row(const char *title, const Vector &x, Visit visit) {
  for (int row = 0; table(row, x.data()) != END; row++) {
    char name[64];
    snprintf(name, sizeof name, "row %d of %s at %g", row, title, x[0]);
    visit([row](const Vector &p) { return table(row, p.data()); }, name);
  }
}

// Checks both modes against the slopes of `exact`, a table in double precision with no estimates.
template <auto table, auto exact = table> void check_rows(const char *title, const Vector &x, double tolerance = 1e-6) {
  int row = 0;
  each_row<table>(title, x, [&](auto f, const char *name) {
    Vector gradient;
    check_same(llgrad::value_and_gradient(f, x, gradient), f(x), name);
    for (size_t i = 0; i < x.size() && tolerance < INFINITY; i++) {
      Vector direction(x.size());
      direction[i] = 1;
      auto [value, tangent] = llgrad::jvp(f, x, direction);
      double want = difference([&](const Vector &p) { return exact(row, p.data()); }, x, i);
      check_same(value, f(x), name);
      for (double got : {gradient[i], tangent})
        check((got - want) / (1 + fabs(want)) * 1e-6 / tolerance, 0, name, __LINE__);
    }
    row++;
  });
}
