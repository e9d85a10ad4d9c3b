// The price of a European call under local volatility, by Monte Carlo on normals drawn beforehand:
// independent paths, each a long recurrence that looks up a cubic spline at every step.
#include "harness.h"

constexpr int knot_count = 19;

// Four coefficients for each interval. It is flat outside the knots.
static Real spline(const Vector &knots, const Vector &coefficients, Real x) {
  x = std::clamp(x, knots.front(), knots.back());
  size_t i = std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin() - 1;
  const Real *c = &coefficients[4 * i];
  Real t = x - knots[i];
  return c[0] + t * (c[1] + t * (c[2] + t * c[3]));
}

static Real price(const Vector &knots, const Vector &coefficients, Real spot, Real rate,
                  Real strike, Real maturity, int paths, int steps, const Vector &normals) {
  Real dt = maturity / steps, root_dt = std::sqrt(dt), payoffs = 0;
  for (int path = 0; path < paths; path++) {
    Real log_spot = std::log(spot);
    for (int step = 0; step < steps; step++) {
      Real volatility = spline(knots, coefficients, log_spot);
      log_spot += (rate - volatility * volatility / 2) * dt +
                  volatility * root_dt * normals[path * steps + step];
    }
    payoffs += std::max(std::exp(log_spot) - strike, Real(0));
  }
  return std::exp(-rate * maturity) * payoffs / paths;
}

// Hermite interpolation of a skewed smile in the log of the spot.
static void fit_smile(const Vector &knots, Vector &coefficients) {
  auto smile = [](double x) { return 0.15 - 0.1 * x + 0.25 * std::hypot(x, 0.2); };
  auto skew = [](double x) { return -0.1 + 0.25 * x / std::hypot(x, 0.2); };
  for (int i = 0; i + 1 < knot_count; i++) {
    double a = knots[i], b = knots[i + 1], h = b - a, chord = (smile(b) - smile(a)) / h;
    coefficients[4 * i] = Real(smile(a));
    coefficients[4 * i + 1] = Real(skew(a));
    coefficients[4 * i + 2] = Real((3 * chord - 2 * skew(a) - skew(b)) / h);
    coefficients[4 * i + 3] = Real((skew(a) + skew(b) - 2 * chord) / (h * h));
  }
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int paths = harness.size(100, 10'000), steps = harness.size(36, 360);
  auto &knots = harness.parameter(knot_count, -0.02, 0.02);
  auto &coefficients = harness.parameter(4 * (knot_count - 1), 0, 0);
  auto &spot = harness.parameter(1, 0.95, 1.05);
  auto &rate = harness.parameter(1, 0.02, 0.04);
  for (int i = 0; i < knot_count; i++)
    knots.value[i] += Real(i - knot_count / 2) / 10;
  fit_smile(knots.value, coefficients.value);
  Real strike = 1, maturity = 1;
  Vector normals(paths * steps);
  for (Real &normal : normals)
    normal = harness.normal();
  return harness.run<price>(knots, coefficients, spot, rate, strike, maturity, paths, steps,
                            normals);
}
