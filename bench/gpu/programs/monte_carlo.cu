// The price of a call on a basket of 10 correlated assets under local volatility, with one thread
// for each path. It has 447 inputs, of which 360 are the nodes of the volatility surfaces.

// cuRAND's switch for using its device API on the host too, so that the twin draws the same paths.
#undef QUALIFIERS
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

#include "harness.h"

constexpr int block = 128, assets = 10, times = 6, levels = 6;
constexpr unsigned long long seed = 2718;

template <class Real> struct Market {
  const Real *spots, *weights, *dividends;
  // The rows of the lower Cholesky factor of the correlations, packed.
  const Real *cholesky;
  // By asset, then by time from 0 to 1, then by the log of the spot from -1 to 1.
  const Real *surfaces;
  Real rate, strike;
};

// Bilinear, and flat beyond the first and the last level.
template <class Real>
__host__ __device__ Real local_volatility(const Real *surface, Real time, Real log_spot) {
  Real row = time * (times - 1);
  Real column = (fmin(fmax(log_spot, Real(-1)), Real(1)) + 1) * (Real(levels - 1) / 2);
  int i = int(row), j = int(column) < levels - 1 ? int(column) : levels - 2;
  const Real *node = &surface[i * levels + j];
  Real before = node[0] + (column - j) * (node[1] - node[0]);
  Real after = node[levels] + (column - j) * (node[levels + 1] - node[levels]);
  return before + (row - i) * (after - before);
}

// The discounted payoff after one year, by Euler steps in the logs of the spots.
template <class Real>
__host__ __device__ Real payoff(const Market<Real> &market, int path, int steps) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, path, 0, &state);
  Real dt = Real(1) / steps, root_dt = sqrt(dt), log_spots[assets];
  for (int a = 0; a < assets; a++)
    log_spots[a] = log(market.spots[a]);

  for (int step = 0; step < steps; step++) {
    Real normals[assets];
    for (int a = 0; a < assets; a++)
      normals[a] = curand_normal(&state);
    for (int a = 0; a < assets; a++) {
      Real shock = 0;
      for (int b = 0; b <= a; b++)
        shock += market.cholesky[a * (a + 1) / 2 + b] * normals[b];
      Real sigma = local_volatility(&market.surfaces[a * times * levels], step * dt, log_spots[a]);
      Real drift = market.rate - market.dividends[a] - sigma * sigma / 2;
      log_spots[a] += drift * dt + sigma * root_dt * shock;
    }
  }

  Real basket = 0;
  for (int a = 0; a < assets; a++)
    basket += market.weights[a] * exp(log_spots[a]);
  return exp(-market.rate) * fmax(basket - market.strike, Real(0));
}

__global__ void price_kernel(Market<float> market, float *price, int paths, int steps) {
  int path = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = path < paths ? payoff(market, path, steps) : 0;
  for (int offset = 16; offset > 0; offset /= 2)
    sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0)
    atomicAdd(price, sum / paths);
}

void basket(const float *spots, const float *weights, const float *dividends, const float *cholesky,
            const float *surfaces, float rate, float strike, float *price, int paths, int steps) {
  Market<float> market{spots, weights, dividends, cholesky, surfaces, rate, strike};
  cudaMemset(price, 0, sizeof *price);
  price_kernel<<<blocks_for(paths, block), block>>>(market, price, paths, steps);
}

void basket_twin(const double *spots, const double *weights, const double *dividends,
                 const double *cholesky, const double *surfaces, double rate, double strike,
                 double *price, int paths, int steps) {
  Market<double> market{spots, weights, dividends, cholesky, surfaces, rate, strike};
  double sum = 0;
  for (int path = 0; path < paths; path++)
    sum += payoff(market, path, steps);
  *price = sum / paths;
}

// The factor for one correlation between every pair.
static bench::Vector cholesky_factor(double correlation) {
  bench::Vector factor, below_diagonal;
  double explained = 0;
  for (int a = 0; a < assets; a++) {
    factor.insert(factor.end(), below_diagonal.begin(), below_diagonal.end());
    factor.push_back(std::sqrt(1 - explained));
    below_diagonal.push_back((correlation - explained) / factor.back());
    explained += below_diagonal.back() * below_diagonal.back();
  }
  return factor;
}

static bench::Vector skewed_smiles(bench::Random &random) {
  bench::Vector surfaces;
  for (int row = 0; row < assets * times; row++)
    for (int level = 0; level < levels; level++) {
      double x = 2.0 * level / (levels - 1) - 1;
      surfaces.push_back(random.uniform(0.2, 0.25) - 0.08 * x + 0.1 * x * x);
    }
  return surfaces;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int paths = harness.size(40, 1'000, 30'000, 1'000'000), steps = 360;
  auto spots = harness.input<float>(assets, 0.9, 1.1);
  auto weights = harness.input<float>(assets, 0.08, 0.12);
  auto dividends = harness.input<float>(assets, 0, 0.02);
  auto cholesky = harness.input<float>(cholesky_factor(0.4));
  auto surfaces = harness.input<float>(skewed_smiles(harness));
  auto rate = harness.scalar(0.03f), strike = harness.scalar(1.0f);
  auto price = harness.output<float>(1);
  return harness.run<basket, basket_twin>(spots, weights, dividends, cholesky, surfaces, rate,
                                          strike, price, paths, steps);
}
