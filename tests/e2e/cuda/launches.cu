// What host functions do around their kernels.
#include "cuda.hpp"

__constant__ double coefficients[3];
__device__ double total;

__global__ void polynomial(const double *x, int n) {
  double t = x[THREAD];
  atomicAdd(&total, coefficients[0] + t * (coefficients[1] + t * coefficients[2]));
}

static double symbols(double *x, int n) {
  OnDevice<double> in(x, SIZE);
  double sum = 0;
  cudaMemcpyToSymbol(total, &sum, sizeof sum);
  for (int k = 0; k < n; k++) {
    cudaMemcpyToSymbol(coefficients, x + k, sizeof coefficients);
    polynomial<<<1, 1>>>(in.data + k, n);
  }
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  return sum * sum;
}

struct Model {
  int n;
  double rate;
  const double *in;
  double *out, weights[2];
};

__global__ void apply(Model model, double shift) {
  if (THREAD < model.n) model.out[THREAD] = exp(model.rate * model.in[THREAD]) * model.weights[THREAD % 2] + shift * shift;
}

static double by_value(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  apply<<<2, 32>>>(Model{n, x[0] * x[1], in.data, out.data, {x[2], x[3]}}, x[4]);
  return weigh(out.data);
}

__global__ void diffuse(const double *u, double *next, double rate) {
  int i = THREAD;
  next[i] = u[i] + rate * u[i] * (u[(i + 1) % SIZE] - u[i]);
}

template <int budget> double time_steps(double *x, int n) {
  if (budget) llgrad_tape_budget(budget);
  OnDevice<double> a(x, SIZE), b(SIZE);
  double *u = a.data, *next = b.data;
  for (int step = 0; step < n; step++) {
    diffuse<<<2, SIZE / 2>>>(u, next, 0.01 * x[0]);
    std::swap(u, next);
    if (step % 50 == 20) cudaMemcpy(u + 3, x + 5, 2 * sizeof *u, cudaMemcpyHostToDevice);
    if (step % 70 == 30) cudaMemcpy(u, next + 9, 2 * sizeof *u, cudaMemcpyDeviceToDevice);
  }
  cudaMemcpy(x, u, 8 * sizeof *u, cudaMemcpyDeviceToHost);
  return weigh(u);
}

__global__ void square(double *u) { u[THREAD] *= u[THREAD]; }

static double managed(double *x, int n) {
  double *u, sum = 0;
  cudaMallocManaged(&u, SIZE * sizeof *u);
  for (int i = 0; i < SIZE; i++) u[i] = x[i];
  for (int round = 0; round < n; round++) {
    square<<<1, SIZE>>>(u);
    cudaDeviceSynchronize();
    for (int i = 0; i < SIZE; i++) sum += u[i] * x[i], u[i] = cos(u[i]);
  }
  cudaFree(u);
  return sum;
}

static double streams(double *x, int n) {
  cudaStream_t lanes[2];
  cudaEvent_t done;
  double *pinned, *u;
  for (auto &lane : lanes) cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking);
  cudaEventCreate(&done);
  cudaMallocHost(&pinned, SIZE * sizeof *pinned);
  std::copy(x, x + SIZE, pinned);
  cudaMallocAsync(&u, SIZE * sizeof *u, lanes[0]);
  cudaMemcpyAsync(u, pinned, SIZE * sizeof *u, cudaMemcpyHostToDevice, lanes[0]);
  cudaMemsetAsync(u, 0, n * sizeof *u, lanes[0]);
  square<<<1, SIZE, 0, lanes[0]>>>(u);
  cudaEventRecord(done, lanes[0]);
  cudaStreamWaitEvent(lanes[1], done);
  square<<<1, SIZE / 2, 0, lanes[1]>>>(u);
  cudaMemcpyAsync(pinned, u, SIZE * sizeof *u, cudaMemcpyDeviceToHost, lanes[1]);
  cudaFreeAsync(u, lanes[1]);
  cudaStreamSynchronize(lanes[1]);
  double sum = 0;
  for (int i = 0; i < SIZE; i++) sum += pinned[i] * pinned[i];
  cudaFreeHost(pinned), cudaEventDestroy(done);
  for (auto lane : lanes) cudaStreamDestroy(lane);
  return cudaGetLastError() ? NAN : sum;
}

__global__ void product(const double *a, const double *b, double *y) { y[THREAD] = a[THREAD] * sin(b[THREAD]); }

static double overlapping(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  product<<<2, 20>>>(in.data, in.data + n, out.data);
  return weigh(out.data);
}

// The caller's own arrays on the device, which must end as the function leaves them.
static void twice(double *u, double *other, int n) {
  for (int step = 0; step < n; step++) diffuse<<<1, SIZE>>>(u, other, 0.1), diffuse<<<1, SIZE>>>(other, u, 0.1);
}

static double through_twice(double *x, int n) {
  OnDevice<double> u(x, SIZE), other(SIZE);
  twice(u.data, other.data, n);
  return weigh(u.data);
}

static void check_callers_arrays(int n) {
  Point x = start(), seeds, wanted{}, got;
  for (int i = 0; i < SIZE; i++) seeds[i] = 1 + 0.3 * cos(i);
  OnDevice<double> u(x.data(), SIZE), du(seeds.data(), SIZE), other(SIZE), dother(SIZE);
  llgrad_reverse(twice, LLGRAD_DUP(u.data, du.data), LLGRAD_DUP(other.data, dother.data), LLGRAD_CONST(n));
  llgrad_reverse(through_twice, LLGRAD_DUP(x.data(), wanted.data()), LLGRAD_CONST(n));
  cudaMemcpy(got.data(), du.data, sizeof got, cudaMemcpyDeviceToHost);
  for (int i = 0; i < SIZE; i++) CHECK(got[i], wanted[i]);
  CHECK(weigh(u.data), through_twice(x.data(), n));
}

int main() {
  CHECK_LOOPS(symbols, 1, 5);
  CHECK_LOOPS(by_value, 45);
  CHECK_LOOPS(time_steps<0>, 0, 1, 120);
  CHECK_LOOPS(time_steps<1>, 2, 3, 9, 250);
  CHECK_LOOPS(managed, 1, 3);
  CHECK_LOOPS(streams, 2);
  CHECK_LOOPS(overlapping, 0, 1, 8);
  check_callers_arrays(3);
}
