// cuRAND, from both sides. Its device API also compiles for the host, where it needs no PTX.

#undef QUALIFIERS
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand.h>
#include <curand_kernel.h>

#include "check.h"

constexpr int COUNT = 10000;

template <class State> __host__ __device__ double draw(int thread) {
  State state;
  curand_init(7, thread, 3, &state);
  return curand(&state) % 100 + curand_uniform(&state) + curand_normal(&state) + curand_normal_double(&state);
}

template <class State> __global__ void fill(double *out) { out[threadIdx.x] = draw<State>(threadIdx.x); }

template <class State> void compare_with_host(double *x) {
  fill<State><<<1, 40>>>(x);
  LAUNCHED();
  for (int i = 0; i < 40; i++) CHECK(fabs(x[i] - draw<State>(i)) < 1e-4);
}

void check_moments(const double *x, double mean, double variance) {
  LAUNCHED();
  double sum = 0, squares = 0;
  for (int i = 0; i < COUNT; i++) sum += x[i], squares += (x[i] - mean) * (x[i] - mean);
  CHECK(fabs(sum / COUNT - mean) < 0.05 * sqrt(variance) && fabs(squares / COUNT / variance - 1) < 0.05);
}

int main() {
  double *x = managed<double>(COUNT);
  compare_with_host<curandStateXORWOW>(x);
  compare_with_host<curandStatePhilox4_32_10>(x);

  curandGenerator_t generator;
  CHECK(!curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
  CHECK(!curandSetPseudoRandomGeneratorSeed(generator, 5));
  CHECK(!curandGenerateUniformDouble(generator, x, COUNT));
  check_moments(x, 0.5, 1.0 / 12);
  CHECK(!curandGenerateNormalDouble(generator, x, COUNT, 3, 2));
  check_moments(x, 3, 4);
  CHECK(curandGenerateNormalDouble(generator, x, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
  CHECK(!curandDestroyGenerator(generator));
}
