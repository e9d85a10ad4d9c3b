// Kernels in which barriers, branches and early returns decide who meets whom.
#include "cuda.hpp"

__global__ void neighbour_in_global(const double *x, double *y, int) {
  int i = threadIdx.x;
  y[i] = sin(x[i]);
  __syncthreads();
  y[i + 24] = y[i + 1] * y[i + 1];
}

__global__ void neighbour_in_loop(const double *x, double *y, int n) {
  for (int i = threadIdx.x; i < SIZE; i += blockDim.x) y[i] = x[i];
  for (int step = 0; step < n; step++) {
    __syncthreads();
    double &u = y[2 * threadIdx.x + step * blockDim.x];
    u = sin(u);
  }
}

__global__ void across_a_branch(const double *x, double *y, int) {
  int i = threadIdx.x;
  if (i < 16) __syncwarp(), y[i] = y[i + 16] * y[i + 16];
  else y[i] = cos(x[i]), __syncwarp(), y[i + 16] = 1;
}

__global__ void fluxes(const double *x, double *y, int) {
  int i = threadIdx.x;
  double flux = x[i] * x[i + 1];
  y[i] += flux;
  __syncthreads();
  y[i + 1] -= flux;
}

__global__ void roles(const double *x, double *y, int) {
  int i = threadIdx.x;
  if (blockIdx.x == 0) y[i] = sin(x[i]);
  else if (blockIdx.x == 1 && i < 23) y[i + 24] = x[i] * x[i];
}

__global__ void phases(const double *x, double *y, int n) {
  __shared__ double s[SIZE];
  int i = threadIdx.x;
  s[i] = x[i], s[i + 24] = x[i + 24];
  __syncthreads();
  double u = 0;
  for (int k = 0; k < n; k++) u += s[i + k], __syncthreads(), u += 2 * s[i + k];
  y[i] = u;
}

__global__ void flag(const double *x, double *y, int) {
  int i = THREAD;
  if (i % 2 == 0) y[i] = x[1] * x[i], y[1] = 1, atomicAdd_block(y + 3 + 2 * blockIdx.x, x[i]);
}

__global__ void twins(const double *x, double *y, int) { y[threadIdx.x] = sin(x[threadIdx.x]); }

__global__ void returns_before_shuffle(const double *x, double *y, int n) {
  __shared__ double s[32];
  int i = threadIdx.x;
  s[i] = sin(x[i]);
  __syncthreads();
  if (i >= n) return;
  y[i] = s[31 - i] * __shfl_xor_sync(WARP, s[i], 1);
}

__global__ void returns_in_turn(const double *x, double *y, int n) {
  __shared__ double s[SIZE];
  int i = threadIdx.x;
  if (i >= n) return;
  s[i] = x[i];
  __syncwarp();
  double v = s[i ^ 1];
  __syncthreads();
  if (i >= 20) return;
  s[i] *= s[i + 20];
  __syncthreads();
  if (i >= 10) return;
  s[i] *= s[i + 10];
  __syncthreads();
  y[i] = s[9 - i] * s[i] * v;
}

__global__ void ragged_shuffles(const double *x, double *y, int n) {
  int i = threadIdx.x;
  double u = x[i];
  for (int s = 0; s < n + i / 16 * 7; s++)
    u = sin(u + __shfl_xor_sync(s < n ? WARP : 0xffff0000u, u, s < n ? 17 : 1));
  y[i] = u;
}

// Each row of the block stores the same tile.
__global__ void rows(const double *x, double *y) {
  __shared__ double s[16];
  s[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.y * 16 + threadIdx.x] = s[threadIdx.x] * s[threadIdx.y];
}

static double same_tile(double *x, int) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  rows<<<1, dim3(16, 3)>>>(in.data, out.data);
  return weigh(out.data);
}

__global__ void broadcast(double *a, const double *b, double *y) {
  int i = threadIdx.x;
  a[i] = sin(a[i]);
  __syncthreads();
  y[i] = b[0] * (i + 1);
}

static double one_array_twice(double *x, int) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  broadcast<<<1, 32>>>(in.data, in.data, out.data);
  return weigh(out.data);
}

__global__ void all_store(const double *x, double *const *y) { **y = x[0] * x[1]; }

static double through_a_table(double *x, int) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  OnDevice<double *> table(&out.data, 1);
  all_store<<<1, 32>>>(in.data, table.data);
  return weigh(out.data);
}

int main() {
  CHECK_KERNEL(neighbour_in_global, 1, 20, 0, 0);
  CHECK_KERNEL(neighbour_in_loop, 1, 8, 0, 3);
  CHECK_KERNEL(across_a_branch, 1, 32, 0, 0);
  CHECK_KERNEL(fluxes, 1, 40, 0, 0);
  CHECK_KERNEL(roles, 2, 24, 0, 0);
  CHECK_KERNEL(phases, 1, 24, 0, 5);
  CHECK_KERNEL(flag, 2, 24, 0, 0);
  CHECK_KERNEL(twins, 3, 24, 0, 0);
  CHECK_KERNEL(returns_before_shuffle, 1, 32, 0, 16);
  CHECK_KERNEL(returns_in_turn, 1, SIZE, 0, 40, SIZE);
  CHECK_KERNEL(ragged_shuffles, 1, 32, 0, 1, 400);
  CHECK_LOOPS(same_tile, 0);
  CHECK_LOOPS(one_array_twice, 0);
  CHECK_LOOPS(through_a_table, 0);
}
