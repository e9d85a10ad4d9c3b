// Time steps in shared memory, far more of them than a thread's tape could hold.
#include "cuda.hpp"

#define FLAT ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)
#define EACH(i, count, threads) for (int i = FLAT; i < count; i += threads)

constexpr int CELLS = 10;

// Slow enough that the last step still depends on the first.
__device__ double advance(double own, double other) { return own + 1e-3 * sin(3 * own * other); }

__global__ void swapped(const double *x, double *y, int n) {
  __shared__ double a[CELLS], b[CELLS];
  double *from = a, *to = b;
  int t = threadIdx.x;
  from[t] = x[THREAD];
  __syncthreads();
  for (int step = 0; step < n; step++) {
    to[t] = advance(from[t], from[(t + 1) % CELLS]);
    double *old = from;
    from = to, to = old;
    __syncthreads();
  }
  y[THREAD] = from[t];
}

// The tiles come from the launch, and are chosen through a table. Each thread has several cells.
__global__ void by_parity(const double *x, double *y, int n) {
  extern __shared__ double both[];
  double *tiles[2] = {both, both + CELLS};
  int threads = blockDim.x * blockDim.y * blockDim.z;
  EACH(i, CELLS, threads) both[i] = x[i];
  for (int step = 0; step < n; step++) {
    __syncthreads();
    EACH(i, CELLS, threads) tiles[~step & 1][i] = advance(tiles[step & 1][i], tiles[step & 1][(i + 1) % CELLS]);
  }
  EACH(i, CELLS, threads) y[i] = tiles[n & 1][i];
}

static double in_three_dimensions(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  by_parity<<<1, dim3(1, 3, 2), 2 * CELLS * sizeof(double)>>>(in.data, out.data, n);
  return weigh(out.data);
}

// The threads that stay are not the first, nor in one warp. One of them also works alone.
__global__ void some_return(const double *x, double *y, int n) {
  __shared__ double u[2][4];
  if (threadIdx.x % 9 != 8) return;
  int t = threadIdx.x / 9;
  u[0][t] = x[t];
  __syncthreads();
  for (int step = 0; step < n; step++) {
    u[~step & 1][t] = advance(u[step & 1][t], u[step & 1][3 - t]);
    __syncthreads();
    if (t == 2) u[~step & 1][step % 4] *= 0.9999;
    __syncthreads();
  }
  y[t] = u[n & 1][t];
}

// Bytes that choose a branch are part of the state, and later code uses the tile again.
__global__ void with_flags(const double *x, double *y, int n) {
  __shared__ double u[2][5], rates[5];
  __shared__ char flags[2][5];
  int t = threadIdx.x;
  u[0][t] = x[t], rates[t] = x[t + 5], flags[0][t] = t == 1;
  __syncthreads();
  for (int step = 0; step < n; step++) {
    int now = step & 1, left = (t + 4) % 5;
    u[!now][t] = advance(u[now][t], flags[now][t] ? rates[left] : u[now][left]);
    flags[!now][t] = flags[now][left] ^ flags[now][t];
    __syncthreads();
  }
  rates[t] = u[n & 1][t];
  __syncthreads();
  y[t] = rates[t] * rates[4 - t];
}

// The launch's memory holds no derivatives, and so has no shadow.
__global__ void integer_tiles(const double *x, double *y, int n) {
  extern __shared__ int picks[];
  int t = threadIdx.x;
  double u = x[t];
  picks[t] = t;
  __syncthreads();
  for (int step = 0; step < n; step++) {
    int pick = picks[step % 2 * 4 + (t + 1) % 4];
    picks[~step % 2u * 4 + t] = (5 * pick + step) % SIZE;
    u = advance(u, x[pick]);
    __syncthreads();
  }
  y[t] = u;
}

// The inner loop finds the tiles as the outer one left them.
__global__ void sweeps_in_steps(const double *x, double *y, int n) {
  __shared__ double a[4], b[4];
  double *from = a, *to = b;
  int t = threadIdx.x;
  from[t] = x[t];
  for (int step = 0; step < 3 + n % 2; step++) {
    for (int sweep = 0; sweep < n + step; sweep++) {
      __syncthreads();
      to[t] = advance(from[t], from[3 - t]);
      double *old = from;
      from = to, to = old;
    }
    from[t] *= x[step];
  }
  y[t] = from[t];
}

// With no barrier in the loop, each thread keeps the cells that it writes.
__global__ void one_sweeps(const double *x, double *y, int n) {
  __shared__ double u[SIZE];
  u[THREAD] = x[THREAD];
  __syncthreads();
  if (!THREAD)
    for (int step = 0; step < n; step++)
      for (int i = 1; i < blockDim.x; i++) u[i] = advance(u[i], u[i - 1]);
  __syncthreads();
  y[THREAD] = u[THREAD];
}

__global__ void each_sweeps(const double *x, double *y, int n) {
  __shared__ double u[CELLS];
  EACH(i, CELLS, blockDim.x) u[i] = x[i];
  for (int step = 0; step < n; step++) EACH(i, CELLS, blockDim.x) u[i] = advance(u[i], u[FLAT]);
  EACH(i, CELLS, blockDim.x) y[i] = u[i];
}

// A request in device code, which some threads have left before.
__device__ double relax(double start, int n) {
  __shared__ double a[4], b[4];
  double *from = a, *to = b;
  int t = threadIdx.x - 2;
  from[t] = start;
  for (int step = 0; step < n; step++) {
    __syncthreads();
    to[t] = advance(from[t], from[3 - t]);
    double *old = from;
    from = to, to = old;
  }
  double end = from[t];
  __syncthreads();
  return end;
}

__global__ void request_on_device(double *errors, int n) {
  if (threadIdx.x < 2) return;
  double start = 0.1 * threadIdx.x, slope;
  llgrad_reverse(relax, LLGRAD_ACTIVE(start, &slope), LLGRAD_CONST(n));
  for (int moved = 2; moved < 6; moved++) {
    double step = threadIdx.x == moved ? 1e-6 : 0;
    double difference = (relax(start + step, n) - relax(start - step, n)) / 2e-6;
    atomicAdd(&errors[moved], difference - (step ? slope : 0));
  }
}

// Dynamic shared memory that ends within a word.
__global__ void odd_size(const double *x, double *y, int n) {
  extern __shared__ int words[];
  unsigned char *bytes = (unsigned char *)(words + 3);
  int t = threadIdx.x;
  words[t] = t, bytes[t] = t;
  double v = x[t];
  __syncthreads();
  for (int step = 0; step < n; step++) {
    int w = words[(t + step) % 3], c = bytes[(t + step) % 3];
    v += 1e-3 * (c % 7) * sin(v * (w % 5));
    __syncthreads();
    words[(t + step) % 3] = w + 1, bytes[(t + step) % 3] = c + 1;
    __syncthreads();
  }
  y[t] = v;
}

int main() {
  CHECK_KERNEL(odd_size, 1, 3, 15, 50);
  CHECK_KERNEL(swapped, 2, CELLS, 0, 0, 1, 4, 701);
  CHECK_KERNEL(by_parity, 1, 4, 2 * CELLS * sizeof(double), 1, 600);
  CHECK_LOOPS(in_three_dimensions, 601);
  CHECK_KERNEL(some_return, 1, 40, 0, 2, 600);
  CHECK_KERNEL(with_flags, 1, 5, 0, 3, 700);
  CHECK_KERNEL(integer_tiles, 1, 4, 8 * sizeof(int), 1200);
  CHECK_KERNEL(sweeps_in_steps, 1, 4, 0, 2, 601);
  CHECK_KERNEL(one_sweeps, 1, 7, 0, 1, 500);
  CHECK_KERNEL(each_sweeps, 1, 4, 0, 1, 600);
  OnDevice<double> errors(SIZE);
  request_on_device<<<1, 6>>>(errors.data, 700);
  CHECK(fabs(weigh(errors.data)) < 1e-6, true);
}
