// Gradients that use the tape, from several threads at once.
// flags: -pthread
#include "core.hpp"

#include <thread>

static double f(const Vector &x) {
  Vector u = x;
  for (int step = 0; step < 20000; step++)
    for (size_t i = 0; i < u.size(); i++) u[i] += 1e-4 * sin(u[i] * u[(i + 1) % u.size()]);
  return u[0] * u[1];
}

int main() {
  std::vector<std::thread> threads;
  for (int k = 0; k < 6; k++) {
    Vector x{0.1 * k, 1.3, -0.4};
    CHECK_GRADIENT(f, x);
    threads.emplace_back([x, alone = llgrad::gradient(f, x)] {
      for (int round = 0; round < 20; round++) CHECK(llgrad::gradient(f, x) == alone, true);
    });
  }
  for (auto &thread : threads) thread.join();
}
