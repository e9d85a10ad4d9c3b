// Targets and markers that reach a request through variables, choices and wrappers.
#include "check.h"

#include <string>
#include <utility>

int enzyme_const, enzyme_out;
template <class... Args> double __enzyme_autodiff(void *, Args...);
template <class... Args> double __enzyme_fwddiff(void *, Args...);

static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
static double product(double x, double y) { return x * y; }
[[gnu::always_inline]] static inline double twice(double x) { return 2 * x; }

double slope(double (*f)(double), double x) { return __enzyme_autodiff((void *)f, x); }
static double steeper(double (*f)(double), double x) { return 2 * slope(f, x); }

template <class F, class... Args> double forwarded(F &&f, Args &&...args) {
  return __enzyme_autodiff((void *)f, std::forward<Args>(args)...);
}

template <auto F, class... Args> double marked(Args... args) { return __enzyme_autodiff((void *)F, args...); }

static double cube_slope(double x) { return __enzyme_autodiff((void *)cube, x); }

int main(int argc, char **) {
  std::string makes_every_request_an_invoke(40, 'x');

  auto f = square;
  int marker = enzyme_out;
  CHECK(__enzyme_autodiff((void *)f, marker, 3.0), 6);
  CHECK(__enzyme_autodiff((void *)twice, 3.0), 2);
  CHECK(__enzyme_autodiff((void *)+[](double x) { return 5 * x; }, 3.0), 5);
  CHECK(__enzyme_autodiff((void *)(argc > 0 ? cube : square), 3.0), 27);
  CHECK(__enzyme_autodiff((void *)(argc > 9 ? cube : square), 3.0), 6);

  CHECK(slope(square, 3), 6);
  CHECK(steeper(cube, 3), 54);
  CHECK(forwarded(&product, enzyme_const, 2.0, 3.0), 2);
  CHECK(marked<product>(2.0, enzyme_const, 3.0), 3);

  CHECK(__enzyme_fwddiff((void *)cube_slope, 3.0, 1.0), 18);
}
