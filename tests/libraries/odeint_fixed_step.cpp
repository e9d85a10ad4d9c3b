// Boost.Odeint with fixed steps: Runge-Kutta on an array and on a vector, an observer, and velocity Verlet.
#include <array>
#include <boost/numeric/odeint.hpp>
#include <vector>

namespace odeint = boost::numeric::odeint;
using Pair = std::array<double, 2>;
using Vector = std::vector<double>;

struct LotkaVolterra {
  double birth, death;
  void operator()(const Pair &u, Pair &rate, double) const {
    rate = {birth * u[0] - u[0] * u[1], u[0] * u[1] - death * u[1]};
  }
};

extern "C" double f(const double *x, long n) {
  Pair populations = {x[3], x[4]};
  double misfit = 0;
  odeint::integrate_const(odeint::runge_kutta4<Pair>(), LotkaVolterra{x[0], x[1]}, populations, 0.0, 2.0, 0.05,
                          [&](const Pair &u, double t) { misfit += 0.05 * std::pow(u[0] - std::cos(t), 2); });

  Vector phases(x, x + n);
  const auto kuramoto = [&](const Vector &u, Vector &rate, double t) {
    for (long i = 0; i < n; i++) rate[i] = x[i] * t + std::sin(u[(i + 1) % n] - u[i]);
  };
  odeint::integrate_n_steps(odeint::runge_kutta_cash_karp54<Vector>(), kuramoto, phases, 0.0, 0.1, 12);

  std::pair<Vector, Vector> pendulum = {{x[2], x[4]}, {x[5], 0}};
  const auto gravity = [&](const Vector &q, const Vector &, Vector &a, double) {
    a = {-x[1] * std::sin(q[0]) + q[1], -q[1] + q[0]};
  };
  odeint::velocity_verlet<Vector> verlet;
  for (int step = 0; step < 20; step++) verlet.do_step(gravity, pendulum, 0.05 * step, 0.05);

  return misfit + phases.front() * phases.back() + pendulum.first[0] * pendulum.second[1];
}
