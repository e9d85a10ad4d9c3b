// Threads that share memory, wait for one another and exchange values.
#include "cuda.hpp"

__global__ void elementwise(const double *x, double *y, int n) {
  int i = THREAD;
  if (i < n) y[i] = sin(x[i]) * __ldg(x + i);
}

__global__ void neighbours(const double *x, double *y, int n) {
  int i = THREAD;
  if (i > 0 && i < n - 1) y[i] = x[i - 1] * x[i + 1] * x[0] + x[(7 * i) % n];
}

__global__ void scatter(const double *x, double *y, int n) {
  int i = THREAD;
  if (i < n) atomicAdd(&y[i % 5], x[i] * x[i / 2]);
}

__global__ void tree(const double *x, double *y, int n) {
  __shared__ double products[16];
  int t = threadIdx.x;
  products[t] = THREAD < n ? x[THREAD] : 1;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) products[t] *= products[t + half];
    __syncthreads();
  }
  if (t == 0) y[blockIdx.x] = products[0];
}

__global__ void dynamic_halo(const double *x, double *y, int n) {
  extern __shared__ double row[];
  extern __shared__ int same_bytes[];
  int t = threadIdx.x, *shifts = same_bytes + 2 * blockDim.x;
  row[t] = x[THREAD] * x[THREAD], shifts[t] = 1 + t % 3;
  __syncthreads();
  y[THREAD] = row[t] * row[(t + shifts[blockDim.x - 1 - t]) % blockDim.x];
}

__global__ void early_return(const double *x, double *y, int n) {
  __shared__ double first[SIZE], second[SIZE];
  int t = threadIdx.x;
  first[t] = exp(x[t]);
  __syncthreads();
  if (t >= n) return;
  second[t] = first[SIZE - 1 - t] * x[t];
  __syncthreads();
  y[t] = second[n - 1 - t] * first[(t + 9) % SIZE];
}

__global__ void shuffles(const double *x, double *y, int n) {
  int t = threadIdx.x;
  double v = x[t];
  v += v * __shfl_down_sync(WARP, v, 3);
  v += sin(__shfl_up_sync(WARP, v, n, 16));
  v *= __shfl_xor_sync(WARP, v, 5);
  v += __shfl_sync(WARP, v, n) * x[t];
  v += __shfl_sync(WARP, v, t * t, 8) * x[t + 1];
  v += __shfl_down_sync(WARP, v, t % 3) * x[t + 2];
  y[t] = v;
}

__global__ void votes(const double *x, double *y, int n) {
  __shared__ double cells[32];
  int t = threadIdx.x;
  unsigned large = __ballot_sync(WARP, x[t] > 0.6);
  double v = x[t] * __popc(large) + __syncthreads_count(x[t] < 0.5);
  if (large >> t & 1) v *= __shfl_sync(large, v, __ffs(large) - 1);
  cells[t] = __any_sync(WARP, v > 100) ? v : v * v;
  __syncwarp();
  y[t] = cells[31 - t] * x[t];
}

__global__ void warp_sums(const double *x, double *y, int n) {
  double sum = 0;
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) sum += x[i] * x[i] * x[SIZE - 1];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_down_sync(WARP, sum, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(y, sum);
}

// Several threads store the same value, and so have the same index.
__global__ void same_values(const double *x, double *y, int n) {
  __shared__ double common;
  __shared__ int seen[SIZE];
  common = x[blockIdx.x] * x[9];
  seen[THREAD / 3] = 1;
  double own = x[THREAD / 3] * x[THREAD / 3];
  __syncthreads();
  y[THREAD / 3] = common * own * seen[THREAD / 3];
}

// The same, at indices that lack some digit of the thread's number.
__global__ void lost_digits(const double *x, double *y, int n) {
  int i = THREAD, coarse = i % n + n * (i / n / 2), rounded = i - i % n, by_block = blockIdx.x / 2 * 12 + threadIdx.x;
  y[coarse] = sin(x[coarse]);
  y[12 + rounded] = cos(x[rounded]);
  y[36 + by_block] = exp(x[by_block]);
}

// Adjoints change their width on the way to an atomic addition, a shuffle and a loop's sum.
// The floats weigh so little that their rounding does not show.
__global__ void narrowed(const double *x, double *y, int n) {
  double passed = __shfl_down_sync(WARP, x[THREAD], 1), own = x[THREAD];
  float sum = sinf(x[THREAD / 2]) * float(passed);
  for (int k = 0; k < n; k++) sum = sinf(sum + float(own));
  y[THREAD] = x[THREAD / 2] + 1e-6 * sum;
}

__global__ void widened(const double *x, double *y, int n) {
  extern __shared__ double wide[];
  float *narrow = (float *)(wide + n);
  int t = threadIdx.x;
  wide[t] = x[t], narrow[t] = 1e-6 * x[t + n];
  __syncthreads();
  y[t] = sin(wide[n - 1 - t]) * (1 + double(narrow[t / 2]));
}

__global__ void vectors(const double *x, double *y, int n) {
  double2 pair = reinterpret_cast<const double2 *>(x)[THREAD];
  reinterpret_cast<double2 *>(y)[THREAD] = make_double2(pair.x * pair.y, rsqrt(pair.y));
}

__global__ void box(const double *x, double *y, int n) {
  int i = THREAD, j = blockIdx.y * blockDim.y + threadIdx.y, k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < 4 && j < 3 && k < 4) y[(k * 3 + j) * 4 + i] = x[(k * 3 + j) * 4 + i] * x[i] * x[4 * j] * x[k + 20];
}

static double in_three_dimensions(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  box<<<dim3(2, 2, 2), dim3(3, 2, 2)>>>(in.data, out.data, n);
  return weigh(out.data);
}

// The kernel takes no notice of the second dimension, so several threads have each element.
static double with_idle_dimension(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  warp_sums<<<dim3(1, 2), 32>>>(in.data, out.data, n);
  return weigh(out.data);
}

// Each half of a warp sums rows, as many as fall to it, and counts on keeping in step.
__global__ void lockstep(const double *x, double *y, int n) {
  __shared__ volatile double s[64];
  int t = threadIdx.x, lane = t % 16;
  for (int row = t / 16; row < n; row += 4) {
    s[t] = x[row + lane] * x[row];
    if (lane < 8) s[t] += s[t + 8];
    for (int half = 4; half; half /= 2)
      if (lane < half) s[t] *= 0.5 * s[t + half];
    if (lane == 0) y[row] = s[t];
    __syncwarp(0xffffu << (t & 16));
  }
}

int main() {
  CHECK_KERNEL(elementwise, 2, 32, 0, 0, 41);
  CHECK_KERNEL(neighbours, 3, 20, 0, SIZE);
  CHECK_KERNEL(lost_digits, 2, 12, 0, 3);
  CHECK_KERNEL(narrowed, 1, 32, 0, 0, 3);
  CHECK_KERNEL(widened, 1, 4, 4 * 12, 4);
  CHECK_KERNEL(scatter, 2, 32, 0, 45);
  CHECK_KERNEL(tree, 3, 16, 0, 43);
  CHECK_KERNEL(dynamic_halo, 4, 12, 12 * 12, 0);
  CHECK_KERNEL(early_return, 1, SIZE, 0, 7, 40, SIZE);
  CHECK_KERNEL(shuffles, 1, 32, 0, 0, 2);
  CHECK_KERNEL(votes, 1, 32, 0, 0);
  CHECK_KERNEL(warp_sums, 1, 32, 0, SIZE - 1);
  CHECK_KERNEL(same_values, 2, 12, 0, 0);
  CHECK_KERNEL(lockstep, 1, 64, 0, 1, 9);
  CHECK_KERNEL(vectors, 3, 8, 0, 0);
  CHECK_LOOPS(in_three_dimensions, 0);
  CHECK_LOOPS(with_idle_dimension, SIZE - 1);
}
