// What the programs that check themselves share.

#include <cmath>
#include <cstdio>
#include <cstdlib>

__host__ inline void stop() { exit(1); }
__device__ inline void stop() { __trap(); }

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), stop()))
#define OK(...) CHECK((__VA_ARGS__) == cudaSuccess)
#define LAUNCHED() OK(cudaGetLastError()), OK(cudaDeviceSynchronize())

constexpr unsigned ALL = ~0u;

template <class T> T *managed(size_t count) {
  T *items;
  OK(cudaMallocManaged(&items, count * sizeof(T)));
  OK(cudaMemset(items, 0, count * sizeof(T)));
  return items;
}
