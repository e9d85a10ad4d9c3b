// The squared error of a line through the origin: shuffles within each warp, shared memory between
// the warps, and one atomic for each block.
#include "harness.h"

constexpr int block = 256, most_blocks = 1024;

__device__ float warp_sum(float value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

// The sum is that of thread 0.
__device__ float block_sum(float value) {
  __shared__ float sums[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  value = warp_sum(value);
  if (lane == 0)
    sums[warp] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / warpSize ? sums[lane] : 0;
  return warp == 0 ? warp_sum(value) : value;
}

__global__ void error_kernel(const float *__restrict__ x, const float *__restrict__ y, float slope,
                             float *total, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float residual = slope * x[i] - y[i];
    sum += residual * residual;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0)
    atomicAdd(total, sum);
}

void squared_error(const float *x, const float *y, float slope, float *total, int n) {
  cudaMemsetAsync(total, 0, sizeof *total);
  error_kernel<<<std::min(blocks_for(n, 4 * block), most_blocks), block>>>(x, y, slope, total, n);
}

void squared_error_twin(const double *x, const double *y, double slope, double *total, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += (slope * x[i] - y[i]) * (slope * x[i] - y[i]);
  *total = sum;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(2'500, 30'000, 1'000'000, 30'000'000);
  auto x = harness.input<float>(n, -1, 1), y = harness.input<float>(n, -1, 1);
  auto slope = harness.scalar(0.7f);
  auto total = harness.output<float>(1);
  return harness.run<squared_error, squared_error_twin>(x, y, slope, total, n);
}
