// Loops in kernels, whose iterations run again for the reverse sweep.
#include "cuda.hpp"

__global__ void strided(const double *x, double *y, int n) {
  for (int i = THREAD; i < n; i += blockDim.x * gridDim.x) y[i] = exp(x[i] * x[i]);
}

__global__ void recurrence(const double *x, double *y, int n) {
  double u = x[THREAD], v = 0;
  for (int step = 0; step < n; step++) v -= 1e-3 * sin(u) * x[0], u += 1e-3 * v;
  y[THREAD] = u * v;
}

__global__ void until_small(const double *x, double *y, int n) {
  double u = x[THREAD], sum = 0;
  while (u > 1.0 / n) sum += u, u -= 0.1 * u * u * x[1];
  y[THREAD] = sum * sum / 100;
}

__global__ void local_arrays(const double *x, double *y, int n) {
  double u[6];
  for (int k = 0; k < 6; k++) u[k] = x[THREAD + k];
  for (int step = 0; step < n; step++) {
    double rate[6];
    for (int k = 0; k < 4 + n % 3; k++) rate[k] = cos(u[k] * u[(k + step) % 6]);
    for (int k = 0; k < 4 + n % 3; k++) u[k] += 1e-3 * rate[k];
  }
  y[THREAD] = u[THREAD % 6] * u[0];
}

__global__ void nested(const double *x, double *y, int n) {
  double u = x[THREAD];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i + THREAD; j++) u += 1e-3 * cos(u * x[j % SIZE]);
  y[THREAD] = u;
}

__global__ void tiles(const double *x, double *y, int n) {
  __shared__ double tile[8];
  double sum = 0;
  for (int start = 0; start < n; start += 8) {
    tile[threadIdx.x] = x[(start + threadIdx.x) % SIZE];
    __syncthreads();
    for (int k = 0; k < blockDim.x; k++) sum += sin(tile[k] * x[THREAD]);
    __syncthreads();
  }
  y[THREAD] = sum;
}

// The last tile keeps a part of the one before.
__global__ void ragged_tiles(const double *x, double *y, int n) {
  extern __shared__ double tile[];
  double sum = 0;
  for (int start = 0; start < n; start += blockDim.x) {
    if (start + threadIdx.x < n) tile[threadIdx.x] = x[(start + threadIdx.x) % SIZE];
    __syncthreads();
    for (int k = 0; k < blockDim.x; k++) sum += sin(tile[k] * x[THREAD]);
    __syncthreads();
  }
  y[THREAD] = sum;
}

__global__ void steps_in_shared(const double *x, double *y, int n) {
  __shared__ double u[12];
  int t = threadIdx.x;
  u[t] = x[THREAD];
  __syncthreads();
  for (int step = 0; step < n; step++) {
    double next = t > 0 ? u[t] + 1e-3 * u[t] * (u[t - 1] - u[t]) : 0;
    __syncthreads();
    if (t > 0) u[t] = next;
    __syncthreads();
  }
  y[THREAD] = u[t] * u[11 - t];
}

__global__ void steps_in_global(const double *x, double *y, int n) {
  y[THREAD] = x[THREAD];
  for (int step = 0; step < n; step++) y[THREAD] += 1e-3 * sin(y[THREAD] * x[step % SIZE]);
}

// Each iteration writes another cell and reads the one before, so this keeps a tape.
__global__ void running_product(const double *x, double *y, int n) {
  double *row = y + THREAD * n;
  row[0] = x[THREAD];
  for (int k = 1; k < n; k++) row[k] = row[k / 2] * row[k - 1] + x[k];
}

__device__ double power(double x, int n) { return n < 2 ? x : sin(power(x, n / 2)) * power(x, n - n / 2); }

__global__ void recursion(const double *x, double *y, int n) { y[THREAD] = power(x[THREAD], n); }

static double in_place(double *x, int n) {
  OnDevice<double> both(x, SIZE);
  strided<<<2, 4>>>(both.data, both.data, n);
  return weigh(both.data);
}

int main() {
  CHECK_KERNEL(strided, 2, 4, 0, 0, 45);
  CHECK_KERNEL(recurrence, 1, 3, 0, 0, 1, 2, 100, 3000);
  CHECK_KERNEL(until_small, 1, 3, 0, 1, 200);
  CHECK_KERNEL(local_arrays, 1, 4, 0, 0, 3, 500);
  CHECK_KERNEL(nested, 1, 3, 0, 2, 70);
  CHECK_KERNEL(tiles, 2, 8, 0, 8, 4000);
  CHECK_KERNEL(ragged_tiles, 2, 8, 64, 21, 3003);
  CHECK_KERNEL(steps_in_shared, 2, 12, 0, 1, 700);
  CHECK_KERNEL(steps_in_global, 1, 4, 0, 2, 2000);
  CHECK_KERNEL(running_product, 1, 4, 0, 1, 4);
  CHECK_KERNEL(recursion, 1, 4, 0, 1, 7);
  CHECK_LOOPS(in_place, 45);
}
