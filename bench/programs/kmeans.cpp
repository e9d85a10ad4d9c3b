// The Hessian of the k-means cost times a vector: forward over reverse mode, through a minimum.
#include "harness.h"

#include <numeric>

static double squared_distance(int dim, const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < dim; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static double cost(int n, int clusters, int dim, const double *points, const double *centres) {
  double total = 0;
  for (int p = 0; p < n; p++) {
    double nearest = squared_distance(dim, &points[p * dim], centres);
    for (int k = 1; k < clusters; k++)
      nearest = std::min(nearest, squared_distance(dim, &points[p * dim], &centres[k * dim]));
    total += nearest;
  }
  return total;
}

static void cost_gradient(int n, int clusters, int dim, const double *points, const double *centres,
                          double *gradient) {
  __enzyme_autodiff((void *)cost, enzyme_const, n, enzyme_const, clusters, enzyme_const, dim,
                    enzyme_const, points, enzyme_dup, centres, gradient);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(200, 20'000), clusters = harness.size(5, 50), dim = harness.size(4, 16);
  Vector points = harness.data(n * dim, -1, 1);
  auto &centres = harness.parameter(clusters * dim, -1, 1);
  Vector direction = harness.data(clusters * dim, -1, 1), gradient(clusters * dim);
  return harness.run(
      [&] { return cost(n, clusters, dim, points.data(), centres.value.data()); },
      [&] {
        __enzyme_fwddiff((void *)cost_gradient, enzyme_const, n, enzyme_const, clusters,
                         enzyme_const, dim, enzyme_const, points.data(), enzyme_dup,
                         centres.value.data(), direction.data(), enzyme_dupnoneed, gradient.data(),
                         centres.gradient.data());
      },
      [&] {
        std::fill(gradient.begin(), gradient.end(), 0.0);
        cost_gradient(n, clusters, dim, points.data(), centres.value.data(), gradient.data());
        return std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
      });
}
