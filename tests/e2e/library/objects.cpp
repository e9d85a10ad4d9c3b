// Random numbers, shared ownership, locks, atomics and callbacks.
#include "../core/core.hpp"

#include <any>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <random>
#include <valarray>

static double draws(const Vector &x) {
  std::random_device device;
  std::mt19937_64 engine(device() <= device.max());
  std::normal_distribution<> normal(x[0], x[1]);
  double first = normal(engine), second = normal(engine);
  return first * second + std::gamma_distribution<>(x[3], x[1])(engine) +
         x[2] * std::poisson_distribution<>(10.1 * x[3])(engine);
}

static double owners(const Vector &x) {
  auto shared = std::make_shared<Vector>(x);
  std::weak_ptr<Vector> weak = shared;
  std::any small = x[2], large = Vector{x[3]};
  std::valarray<double> values(x.data(), x.size()), waves = sin(values) * values.cshift(1);
  return (*weak.lock())[0] * std::any_cast<double>(small) * std::any_cast<Vector &>(large)[0] + waves.sum();
}

static double locks(const Vector &x) {
  std::mutex mutex;
  std::lock_guard guard(mutex);
  std::once_flag flag;
  double y = 0;
  for (int k = 0; k < 2; k++) std::call_once(flag, [&] { y += x[k] * x[1]; });
  return y * y;
}

static double atomics(const Vector &x) {
  std::atomic<double> number = x[2];
  for (double seen = 0; !number.compare_exchange_weak(seen, seen * x[0]);) {}
  std::atomic<const double *> address = &x[0];
  const double *old = address.exchange(&x[3]);
  double product = number.exchange(x[1]), sum = x[3];
  __atomic_fetch_add(&sum, product, __ATOMIC_RELAXED);
  return product * number * old[1] * *address * sum;
}

static double nearest_two(const Vector &x) {
  auto nearer = [](const void *a, const void *b, void *centre) {
    auto distance = [&](const void *y) { return fabs(*(const double *)y - *(double *)centre); };
    return (distance(a) > distance(b)) - (distance(a) < distance(b));
  };
  auto *y = static_cast<double *>(reallocarray(nullptr, x.size(), sizeof(double)));
  mempcpy(y, x.data(), x.size() * sizeof(double));
  double centre = 1.8;
  qsort_r(y, x.size(), sizeof(double), nearer, &centre);
  double result = y[0] * sin(y[1]);
  free(y);
  return result;
}

int main() {
  const Vector x = {0.7, 1.3, -0.4, 2.1};
  CHECK_GRADIENT(draws, x);
  CHECK_GRADIENT(owners, x);
  CHECK_GRADIENT(locks, x);
  CHECK_HESSIAN(atomics, x);
  CHECK_GRADIENT(nearest_two, x);
}
