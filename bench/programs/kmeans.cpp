// The Hessian of the k-means cost times a vector: forward over reverse mode, through a minimum.
// That is the gradient of the cost's slope along the vector, so the value is that slope, and
// forward mode is forward over forward.
#include "harness.h"

#include <numeric>

static Real squared_distance(int dim, const Real *a, const Real *b) {
  Real sum = 0;
  for (int i = 0; i < dim; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static Real cost(int n, int clusters, int dim, const Real *points, const Real *centres) {
  Real total = 0;
  for (int p = 0; p < n; p++) {
    Real nearest = squared_distance(dim, &points[p * dim], centres);
    for (int k = 1; k < clusters; k++)
      nearest = std::min(nearest, squared_distance(dim, &points[p * dim], &centres[k * dim]));
    total += nearest;
  }
  return total;
}

static void cost_gradient(int n, int clusters, int dim, const Real *points, const Real *centres,
                          Real *gradient) {
  __enzyme_autodiff((void *)cost, enzyme_const, n, enzyme_const, clusters, enzyme_const, dim,
                    enzyme_const, points, enzyme_dup, centres, gradient);
}

static Real cost_slope(int n, int clusters, int dim, const Real *points, const Real *centres,
                       const Real *direction) {
  return __enzyme_fwddiff<Real>((void *)cost, enzyme_const, n, enzyme_const, clusters, enzyme_const,
                                dim, enzyme_const, points, enzyme_dup, centres, direction);
}

// The same without either tool, for the check.
static Real exact_slope(int n, int clusters, int dim, const Real *points, const Real *centres,
                        const Real *direction) {
  Real slope = 0;
  Vector distances(clusters);
  for (int p = 0; p < n; p++) {
    for (int k = 0; k < clusters; k++)
      distances[k] = squared_distance(dim, &points[p * dim], &centres[k * dim]);
    int k = int(std::min_element(distances.begin(), distances.end()) - distances.begin());
    for (int i = 0; i < dim; i++)
      slope += 2 * (centres[k * dim + i] - points[p * dim + i]) * direction[k * dim + i];
  }
  return slope;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(200, 20'000), clusters = harness.size(5, 50), dim = harness.size(4, 16);
  Vector points = harness.data(n * dim, -1, 1);
  auto &centres = harness.parameter(clusters * dim, -1, 1);
  Vector direction = harness.data(clusters * dim, -1, 1), gradient(clusters * dim);
  auto derivative = [&]() -> Real {
    if constexpr (bench::kind == bench::Kind::forward) {
      return bench::Target<cost_slope>::differentiate(n, clusters, dim, points, centres, direction);
    } else if constexpr (bench::kind == bench::Kind::value) {
      std::fill(gradient.begin(), gradient.end(), 0);
      __enzyme_fwddiff((void *)cost_gradient, enzyme_const, n, enzyme_const, clusters, enzyme_const,
                       dim, enzyme_const, points.data(), enzyme_dup, centres.value.data(),
                       direction.data(), enzyme_dup, gradient.data(), centres.shadow.data());
      return std::inner_product(gradient.begin(), gradient.end(), direction.begin(), Real(0));
    } else {
      __enzyme_fwddiff((void *)cost_gradient, enzyme_const, n, enzyme_const, clusters, enzyme_const,
                       dim, enzyme_const, points.data(), enzyme_dup, centres.value.data(),
                       direction.data(), enzyme_dupnoneed, gradient.data(), centres.shadow.data());
      return 0;
    }
  };
  auto primal = [&] { return bench::Target<cost>::call(n, clusters, dim, points, centres); };
  auto slope = [&] {
    return bench::Target<exact_slope>::call(n, clusters, dim, points, centres, direction);
  };
  return harness.run(primal, derivative, slope);
}
