// Boost.Math's special functions under the default policy, which works in long double and can throw.
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/ellint_1.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/legendre.hpp>

using namespace boost::math;

extern "C" double f(const double *x, long) {
  return boost::math::tgamma(x[3]) * digamma(x[1]) + boost::math::lgamma(x[0]) + beta(x[0], x[3]) +
         boost::math::erf(x[2]) * erf_inv(x[0]) + gamma_p(x[1], x[3]) + cyl_bessel_j(1, x[3]) * cyl_bessel_k(x[0], x[1]) +
         ellint_1(x[4]) + expint(x[5]) + legendre_p(4, x[2]);
}
