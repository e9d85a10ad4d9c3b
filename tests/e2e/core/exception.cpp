// An exception reaches the caller with destructors run once and nothing leaked. Later calls are right.
#include "core.hpp"

#include <malloc.h>
#include <stdexcept>

static int alive;
struct Counted {
  Counted() { alive++; }
  ~Counted() { alive--; }
};

static double checked_log(double x) {
  if (x <= 0) throw std::domain_error("not positive");
  return log(x);
}

static double f(const Vector &x) {
  Counted counted;
  Vector logs(1000);
  double y = 1;
  for (double a : x) {
    for (double &value : logs) value = checked_log(a);
    y = sin(y * logs.back()) + a;
  }
  return y;
}

template <class Call> static bool throws(Call call) {
  try {
    call();
  } catch (const std::domain_error &) {
    return true;
  }
  return false;
}

static void fail_then_succeed() {
  Vector bad{2, 3, -1}, good{2, 3, 0.5};
  CHECK(throws([&] { llgrad::gradient(f, bad); }), true);
  CHECK(throws([&] { llgrad::jvp(f, bad, good); }), true);
  CHECK(alive, 0);
  CHECK_GRADIENT(f, good);
}

int main() {
  // The first rounds fill the allocator's caches.
  for (int i = 0; i < 20; i++) fail_then_succeed();
  size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 20; i++) fail_then_succeed();
  CHECK(mallinfo2().uordblks <= before, true);
}
