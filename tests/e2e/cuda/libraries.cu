// Programs that sum with CUB and Thrust, and draw numbers with cuRAND.
// flags: -lcurand
#include "cuda.hpp"

#include <cub/cub.cuh>
#include <curand.h>
#include <curand_kernel.h>
#include <thrust/device_vector.h>
#include <thrust/transform_reduce.h>

__global__ void block_sums(const double *x, double *y, int n) {
  using Block = cub::BlockReduce<double, 64>;
  using Warp = cub::WarpReduce<double>;
  __shared__ Block::TempStorage of_block;
  __shared__ Warp::TempStorage of_warps[2];
  double term = THREAD < n ? sin(x[THREAD]) : 0;
  double sum = Block(of_block).Sum(term), part = Warp(of_warps[THREAD / 32]).Sum(term * term);
  if (THREAD == 0) y[0] = sum * sum;
  if (THREAD % 32 == 0) y[1 + THREAD / 32] = part;
}

__global__ void walks(const double *x, double *y, int n) {
  curandState state;
  curand_init(7, THREAD, 0, &state);
  double u = x[THREAD];
  for (int step = 0; step < n; step++) u *= exp(0.01 * x[9] * curand_normal_double(&state));
  y[THREAD] = u;
}

__global__ void scale(const double *x, double *draws) { draws[THREAD] = sin(draws[THREAD] * x[THREAD]); }

static double drawn_beforehand(double *x, int n) {
  OnDevice<double> in(x, SIZE), draws(SIZE);
  curandGenerator_t generator;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  double sum = 0;
  for (int round = 0; round < n; round++) {
    curandGenerateNormalDouble(generator, draws.data, SIZE, 0, 1);
    scale<<<1, SIZE>>>(in.data, draws.data);
    sum += weigh(draws.data);
  }
  curandDestroyGenerator(generator);
  return sum;
}

static double device_sum(double *x, int n) {
  OnDevice<double> in(x, SIZE), terms(n), sum(1);
  scale<<<1, SIZE>>>(in.data, terms.data);
  cudaMemcpy(terms.data + 1, in.data, SIZE * sizeof *x, cudaMemcpyDeviceToDevice);
  size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, terms.data, sum.data, n);
  OnDevice<char> room(bytes);
  cub::DeviceReduce::Sum(room.data, bytes, terms.data, sum.data, n);
  return pow(weigh(sum.data, 1), 2);
}

struct Wave {
  double rate;
  __host__ __device__ double operator()(double x) const { return sin(rate * x); }
};

static double with_thrust(double *x, int n) {
  thrust::device_vector<double> in(x, x + SIZE), waves(n);
  thrust::transform(in.begin(), in.end(), waves.begin(), Wave{x[0]});
  return thrust::reduce(waves.begin(), waves.end()) *
         thrust::transform_reduce(in.begin(), in.end(), Wave{x[1]}, x[2], cuda::std::plus<double>());
}

int main() {
  CHECK_KERNEL(block_sums, 1, 64, 0, SIZE);
  CHECK_KERNEL(walks, 1, 4, 0, 1, 200);
  CHECK_LOOPS(drawn_beforehand, 3);
  CHECK_LOOPS(device_sum, SIZE + 1, 20000);
  CHECK_LOOPS(with_thrust, SIZE, 20000);
}
