// A log-likelihood from the densities, distribution functions and quantiles of Boost.Math.
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/weibull.hpp>

using namespace boost::math;

extern "C" double f(const double *x, long) {
  const normal noise(x[2], x[1]);
  const gamma_distribution<> waiting(x[3], x[0]);
  const students_t outliers(3 + x[1]);
  double total = quantile(noise, x[0]) + quantile(weibull(x[1], x[3]), x[4]) + std::log(pdf(poisson(x[3]), 4));
  for (double sample : {0.4, 1.1, 2.7}) {
    total += std::log(pdf(noise, sample) + pdf(outliers, sample - x[5]) + pdf(waiting, sample));
    total += cdf(complement(waiting, sample)) * cdf(lognormal(x[4], x[0]), sample) + cdf(outliers, sample * x[2]);
  }
  return total;
}
