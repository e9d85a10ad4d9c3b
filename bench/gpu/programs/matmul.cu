// The product of two square matrices, through tiles in shared memory.
#include "harness.h"

constexpr int tile = 16;

static dim3 grid_for(int n) { return dim3(blocks_for(n, tile), blocks_for(n, tile)); }

__global__ void multiply_kernel(const float *a, const float *b, float *c, int n) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * tile + ty, column = blockIdx.x * tile + tx;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[ty][tx] = row < n && start + tx < n ? a[row * n + start + tx] : 0;
    b_tile[ty][tx] = column < n && start + ty < n ? b[(start + ty) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < tile; k++)
      sum += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  if (row < n && column < n)
    c[row * n + column] = sum;
}

void multiply(const float *a, const float *b, float *c, int n) {
  multiply_kernel<<<grid_for(n), dim3(tile, tile)>>>(a, b, c, n);
}

void multiply_twin(const double *a, const double *b, double *c, int n) {
  std::fill(c, c + n * n, 0.0);
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// Loads the tile at (row, column) of a matrix or of its transpose, along the rows in memory.
template <bool transposed>
__device__ void load_tile(float (&to)[tile][tile + 1], const float *from, int row, int column,
                          int n) {
  int i = (transposed ? column : row) + threadIdx.y, j = (transposed ? row : column) + threadIdx.x;
  float &element = transposed ? to[threadIdx.x][threadIdx.y] : to[threadIdx.y][threadIdx.x];
  element = i < n && j < n ? from[i * n + j] : 0;
}

template <bool transpose_a, bool transpose_b>
__global__ void add_product_kernel(const float *a, const float *b, float *c, int n) {
  __shared__ float a_tile[tile][tile + 1], b_tile[tile][tile + 1];
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    load_tile<transpose_a>(a_tile, a, blockIdx.y * tile, start, n);
    load_tile<transpose_b>(b_tile, b, start, blockIdx.x * tile, n);
    __syncthreads();
    for (int k = 0; k < tile; k++)
      sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  int row = blockIdx.y * tile + threadIdx.y, column = blockIdx.x * tile + threadIdx.x;
  if (row < n && column < n)
    c[row * n + column] += sum;
}

// Two more tiled products, with no atomics.
void multiply_adjoint(const float *a, float *da, const float *b, float *db, float *c, float *dc,
                      int n) {
  multiply(a, b, c, n);
  add_product_kernel<false, true><<<grid_for(n), dim3(tile, tile)>>>(dc, b, da, n);
  add_product_kernel<true, false><<<grid_for(n), dim3(tile, tile)>>>(a, dc, db, n);
  cudaMemsetAsync(dc, 0, sizeof(float) * n * n);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(36, 128, 512, 2048);
  auto a = harness.input<float>(n * n, -1, 1), b = harness.input<float>(n * n, -1, 1);
  auto c = harness.output<float>(n * n);
  return harness.run<multiply, multiply_twin, multiply_adjoint>(a, b, c, n);
}
