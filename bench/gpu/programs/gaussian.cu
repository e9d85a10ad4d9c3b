// A Gaussian density at many points: an elementwise kernel with two parameters passed by value.
#include "harness.h"

constexpr int block = 256;
constexpr float root_two_pi = 2.50662827f;

__global__ void density_kernel(const float *x, float mean, float sigma, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float z = (x[i] - mean) / sigma;
    y[i] = expf(-0.5f * z * z) / (sigma * root_two_pi);
  }
}

void density(const float *x, float mean, float sigma, float *y, int n) {
  density_kernel<<<blocks_for(n, block), block>>>(x, mean, sigma, y, n);
}

void density_twin(const double *x, double mean, double sigma, double *y, int n) {
  for (int i = 0; i < n; i++) {
    double z = (x[i] - mean) / sigma;
    y[i] = std::exp(-z * z / 2) / (sigma * std::sqrt(2 * M_PI));
  }
}

// The adjoints of the mean and of sigma.
__device__ float2 totals;

// Each thread takes many points, so that few warps add to the totals.
__global__ void adjoint_kernel(const float *x, float *dx, float mean, float sigma, float *y,
                               float *dy, int n) {
  float d_mean = 0, d_sigma = 0, inverse = 1 / sigma;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float z = (x[i] - mean) / sigma, value = expf(-0.5f * z * z) / (sigma * root_two_pi);
    float weight = dy[i] * value * inverse;
    dx[i] -= weight * z;
    y[i] = value;
    dy[i] = 0;
    d_mean += weight * z;
    d_sigma += weight * (z * z - 1);
  }
  for (int offset = 16; offset > 0; offset /= 2) {
    d_mean += __shfl_down_sync(~0u, d_mean, offset);
    d_sigma += __shfl_down_sync(~0u, d_sigma, offset);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(&totals.x, d_mean);
    atomicAdd(&totals.y, d_sigma);
  }
}

void density_adjoint(const float *x, float *dx, float mean, float *d_mean, float sigma,
                     float *d_sigma, float *y, float *dy, int n) {
  float2 sums = {0, 0};
  cudaMemcpyToSymbol(totals, &sums, sizeof sums);
  adjoint_kernel<<<std::min(blocks_for(n, block), 1024), block>>>(x, dx, mean, sigma, y, dy, n);
  cudaMemcpyFromSymbol(&sums, totals, sizeof sums);
  *d_mean += sums.x;
  *d_sigma += sums.y;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(1'000, 10'000, 300'000, 10'000'000);
  auto x = harness.input<float>(n, -3, 3);
  auto mean = harness.scalar(0.3f), sigma = harness.scalar(1.2f);
  auto y = harness.output<float>(n);
  return harness.run<density, density_twin, density_adjoint>(x, mean, sigma, y, n);
}
