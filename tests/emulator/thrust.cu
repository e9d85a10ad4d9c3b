// Thrust's containers and algorithms, and CUB's sums at each level.

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include "check.h"

struct Square {
  __host__ __device__ double operator()(double x) const { return x * x; }
};

template <class T> __global__ void sums() {
  using Block = cub::BlockReduce<T, 128>;
  using Warp = cub::WarpReduce<T>;
  __shared__ typename Block::TempStorage of_block;
  __shared__ typename Warp::TempStorage of_warps[4];
  T block = Block(of_block).Sum(threadIdx.x), warp = Warp(of_warps[threadIdx.x / 32]).Sum(threadIdx.x % 32);
  CHECK(threadIdx.x || block == 127 * 64);
  CHECK(threadIdx.x % 32 || warp == 31 * 16);
}

int main() {
  sums<float><<<2, 128>>>();
  sums<double><<<2, 128>>>();
  sums<int><<<2, 128>>>();
  LAUNCHED();

  const double n = 50000, sum = n * (n - 1) / 2, squares = sum * (2 * n - 1) / 3;
  thrust::device_vector<double> x(n), y(n);
  thrust::sequence(x.begin(), x.end());
  thrust::transform(x.begin(), x.end(), y.begin(), Square());
  CHECK(thrust::reduce(y.begin(), y.end()) == squares);
  CHECK(thrust::transform_reduce(x.begin(), x.end(), Square(), 0.0, thrust::plus<double>()) == squares);
  thrust::inclusive_scan(x.begin(), x.end(), y.begin());
  CHECK(y.back() == sum);

  double *in = x.data().get(), *out = managed<double>(1);
  size_t bytes;
  OK(cub::DeviceReduce::Sum(nullptr, bytes, in, out, (int)n));
  OK(cub::DeviceReduce::Sum(managed<char>(bytes), bytes, in, out, (int)n));
  LAUNCHED();
  CHECK(*out == sum);
}
