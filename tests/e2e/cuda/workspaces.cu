// Memory that the reverse sweep must find again, however the program reaches it.
#include "cuda.hpp"

#include <cwchar>
#include <map>
#include <stack>

__global__ void from_the_end(double *end) { end[-1 - int(threadIdx.x)] = sin(end[-1 - int(threadIdx.x)]); }
__global__ void from_one(double *u) { u[threadIdx.x + 1] = cos(u[threadIdx.x + 1]); }

static double outside_pointers(double *x, int n) {
  OnDevice<double> u(x, SIZE);
  for (int step = 0; step < n; step++) from_the_end<<<1, SIZE>>>(u.data + SIZE), from_one<<<1, SIZE>>>(u.data - 1);
  return weigh(u.data);
}

__global__ void multiply(double *u, const wchar_t *by) { u[threadIdx.x] *= by[0] / 50.0; }

static double written_by_a_library(double *x, int n) {
  OnDevice<double> u(x, SIZE);
  wchar_t *text;
  cudaMallocManaged(&text, 8 * sizeof *text);
  for (int step = 0; step < n; step++) {
    swprintf(text, 8, L"%d", step);
    multiply<<<1, SIZE>>>(u.data, text);
    cudaDeviceSynchronize();
  }
  cudaFree(text);
  return weigh(u.data);
}

using Vector = OnDevice<double>;

struct Domain {
  Vector x, *scratch;
};

__global__ void square(const double *x, double *y) { *y = *x * *x; }

static double to_the_fourth(Domain *domain) {
  square<<<1, 1>>>(domain->x.data, domain->scratch->data);
  square<<<1, 1>>>(domain->scratch->data, domain->x.data);
  return weigh(domain->x.data, 1) / 1.3;
}

static double with_own_scratch(Domain *domain) {
  domain->scratch = new Vector(1);
  double result = to_the_fourth(domain);
  delete domain->scratch;
  return result;
}

static double with_a_pool(Domain *domain) {
  static std::map<int, std::stack<Vector *>> pools;
  double result;
  for (int step = 0; step < 2; step++) {
    if (pools[1].empty()) pools[1].push(new Vector(1));
    domain->scratch = pools[1].top(), pools[1].pop();
    result = to_the_fourth(domain);
    pools[1].push(domain->scratch);
  }
  return result;
}

template <double f(Domain *)> static double slope_at_one() {
  const double one = 1;
  Domain domain{Vector(&one, 1)}, shadow{Vector(1)};
  llgrad_reverse(f, LLGRAD_DUP(&domain, &shadow));
  return weigh(shadow.x.data, 1) / 1.3;
}

static double *model, *observed, *misfits;

__global__ void misfit(const double *u, const double *o, double *r) { r[THREAD] = sin(u[THREAD] - o[THREAD]); }

static double in_variables(double *x, int) {
  cudaMalloc(&model, sizeof(Point)), cudaMalloc(&misfits, sizeof(Point));
  cudaMemcpy(model, x, sizeof(Point), cudaMemcpyHostToDevice);
  misfit<<<1, SIZE>>>(model, observed, misfits);
  double result = weigh(misfits);
  cudaFree(model), cudaFree(misfits);
  return result;
}

// A solver that was built before the request, and is constant to it.
struct Solver {
  Vector u{SIZE}, next{SIZE};
  double *staging;

  double run(const double *x, int n) {
    memcpy(staging, x, sizeof(Point));
    cudaMemcpy(u.data, staging, sizeof(Point), cudaMemcpyHostToDevice);
    for (int step = 0; step < n; step++) {
      misfit<<<1, SIZE>>>(u.data, step ? observed : staging + 1, next.data);
      std::swap(u.data, next.data);
    }
    return weigh(u.data);
  }
} *solver;

static double in_constant_memory(double *x, int n) { return solver->run(x, n); }

// Each iteration overwrites the caller's scratch, which must end as the last one left it.
__host__ __device__ double with_scratch(double *x, int n) {
  double u = x[0], *scratch = x + 8;
  for (int step = 0; step < n; step++) {
    for (int j = 0; j < n / 2; j++) scratch[j] = sin(u * (j + 1));
    u = 0;
    for (int j = 0; j < n / 2; j++) u += scratch[j] * scratch[n / 2 - 1 - j];
  }
  return u;
}

__global__ void request_with_scratch(double *x, double *gradient, int n) {
  llgrad_reverse(with_scratch, LLGRAD_DUP(x, gradient), LLGRAD_CONST(n));
}

__device__ double mirror(const double *x) {
  __shared__ double s[24];
  s[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  return s[19 - threadIdx.x] * s[threadIdx.x];
}

__global__ void request_after_return(const double *x, double *gradient) {
  if (threadIdx.x < 20) llgrad_reverse(mirror, LLGRAD_DUP(x, gradient));
}

static void check_device_requests() {
  Point x = start(), found;
  Vector in(x.data(), SIZE), gradient(SIZE);
  request_after_return<<<1, 24>>>(in.data, gradient.data);
  cudaMemcpy(found.data(), gradient.data, sizeof found, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 20; i++) CHECK(found[i], 2 * x[19 - i]);

  request_with_scratch<<<1, 1>>>(in.data, gradient.data, 6);
  cudaMemcpy(found.data(), in.data, sizeof found, cudaMemcpyDeviceToHost);
  with_scratch(x.data(), 6);
  for (int i = 0; i < SIZE; i++) CHECK(found[i], x[i]);
}

int main() {
  CHECK_LOOPS(outside_pointers, 2);
  CHECK_LOOPS(written_by_a_library, 3);
  CHECK(slope_at_one<with_own_scratch>(), 4);
#ifdef __OPTIMIZE__ // Without alias tags, the store to `scratch` is refused as untyped.
  CHECK(slope_at_one<with_a_pool>(), 16);
#endif
  Vector observations(start().data(), SIZE);
  observed = observations.data;
  CHECK_LOOPS(in_variables, 0);
  Solver built;
  cudaMallocHost(&built.staging, 2 * sizeof(Point));
  built.staging[SIZE] = 0, solver = &built;
  CHECK_LOOPS(in_constant_memory, 0, 1, 4);
  check_device_requests();
}
