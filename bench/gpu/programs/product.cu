// The product of many values: a strided loop and a tree in shared memory, launched twice.
#include "harness.h"

constexpr int block = 256, most_blocks = 1024;

__global__ void product_kernel(const double *x, double *products, int n) {
  __shared__ double partial[block];
  double product = 1;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    product *= x[i];
  partial[threadIdx.x] = product;
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride)
      partial[threadIdx.x] *= partial[threadIdx.x + stride];
    __syncthreads();
  }
  if (threadIdx.x == 0)
    products[blockIdx.x] = partial[0];
}

void product(const double *x, double *partials, double *result, int n) {
  int blocks = std::min(blocks_for(n, 4 * block), most_blocks);
  product_kernel<<<blocks, block>>>(x, partials, n);
  product_kernel<<<1, block>>>(partials, result, blocks);
}

void product_twin(const double *x, double *, double *result, int n) {
  double product = 1;
  for (int i = 0; i < n; i++)
    product *= x[i];
  *result = product;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(2'500, 10'000, 300'000, 10'000'000);
  double spread = 1 / std::sqrt(n);
  auto x = harness.input<double>(n, 1 - spread, 1 + spread);
  auto partials = harness.scratch<double>(most_blocks), result = harness.output<double>(1);
  return harness.run<product, product_twin>(x, partials, result, n);
}
