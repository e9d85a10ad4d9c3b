// Boost.Math's quadrature, by parameters of the integrand and by the limits. The double-exponential
// rule extends its tables on demand.
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>
#include <boost/math/quadrature/trapezoidal.hpp>

using namespace boost::math::quadrature;

extern "C" double f(const double *x, long) {
  const auto wave = [&](double t) { return std::exp(-x[0] * t * t) * std::cos(x[1] * t + x[2]); };
  const auto periodic = [&](double t) { return 1 / (x[3] + x[0] * std::cos(t)); };
  const auto singular = [&](double t) { return std::log(t) * std::sin(x[1] * t + x[4]); };
  tanh_sinh<double> double_exponential;
  return gauss<double, 20>::integrate(wave, x[5], x[3]) +
         2 * gauss_kronrod<double, 15>::integrate(wave, x[4], INFINITY, 10, 1e-12) +
         trapezoidal(periodic, 0.0, 2 * M_PI, 1e-12) + double_exponential.integrate(singular, 0.0, x[3], 1e-12);
}
