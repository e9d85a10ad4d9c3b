// Boost.Math's root finding by Newton's, Halley's and Schröder's methods, whose iterates' derivatives converge.
#include <boost/math/tools/roots.hpp>
#include <tuple>

using namespace boost::math::tools;

extern "C" double f(const double *x, long) {
  const int bits = 50;
  const auto kepler = [&](double e) { return std::pair(e - x[0] * std::sin(e) - x[1], 1 - x[0] * std::cos(e)); };
  const auto cubic = [&](double t) { return std::tuple(t * t * t + x[3] * t + x[5], 3 * t * t + x[3], 6 * t); };
  const auto lambert = [&](double w) {
    const double e = std::exp(w);
    return std::tuple(w * e - x[4] + x[2], (w + 1) * e, (w + 2) * e);
  };
  boost::uintmax_t iterations = 30;
  return newton_raphson_iterate(kepler, x[1], 0.0, M_PI, bits, iterations) *
             halley_iterate(cubic, 1.0, -3.0, 3.0, bits) +
         schroder_iterate(lambert, 0.5, 0.0, 2.0, bits);
}
