// Boost.Odeint with error control: on an array, and with dense output on a vector. The tolerances are
// tight, so that a change in the choice of steps does not upset the differences.
#include <array>
#include <boost/numeric/odeint.hpp>
#include <vector>

namespace odeint = boost::numeric::odeint;
using Pair = std::array<double, 2>;
using Vector = std::vector<double>;

extern "C" double f(const double *x, long n) {
  Pair oscillator = {x[2], x[3]};
  const auto van_der_pol = [&](const Pair &u, Pair &rate, double) {
    rate = {u[1], x[0] * (1 - u[0] * u[0]) * u[1] - x[1] * u[0]};
  };
  odeint::integrate_adaptive(odeint::make_controlled<odeint::runge_kutta_cash_karp54<Pair>>(1e-12, 1e-12),
                             van_der_pol, oscillator, 0.0, 3.0, 0.1);

  Vector state(x, x + n);
  const auto lorenz96 = [&](const Vector &u, Vector &rate, double) {
    for (long i = 0; i < n; i++) rate[i] = (u[(i + 1) % n] - u[(i + n - 2) % n]) * u[(i + n - 1) % n] - u[i] + x[3];
  };
  const Vector times = {0, 0.3, 0.5, 1};
  std::vector<Vector> trajectory;
  odeint::integrate_times(odeint::make_dense_output(1e-12, 1e-12, odeint::runge_kutta_dopri5<Vector>()), lorenz96,
                          state, times.begin(), times.end(), 0.01,
                          [&](const Vector &u, double) { trajectory.push_back(u); });

  double total = oscillator[0] * oscillator[1];
  for (const Vector &u : trajectory) total += u[0] * u[3];
  return total;
}
