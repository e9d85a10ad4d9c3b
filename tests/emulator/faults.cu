// One fault for each argument. A comment that names a fault marks a line of its report.

#include <string>

#include "check.h"

__global__ void no_barrier(int *x) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;                    // no_barrier
  x[threadIdx.x] = tile[threadIdx.x / 2];   // no_barrier
}

__global__ void overwrite(int *x) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  x[threadIdx.x] = tile[threadIdx.x ^ 32];  // overwrite
  tile[threadIdx.x] = 2;                    // overwrite
}

__global__ void shuffle(int *x) {
  x[threadIdx.x] = 1;                       // shuffle
  int other = __shfl_xor_sync(ALL, threadIdx.x, 1);
  x[64 + threadIdx.x] = x[other];           // shuffle
}

__global__ void other_warp(int *x) {
  x[threadIdx.x] = 1;                       // other_warp
  __syncwarp();
  x[64 + threadIdx.x] = x[threadIdx.x % 32];  // other_warp
}

__global__ void other_block(int *x) {
  __syncthreads();
  if (threadIdx.x == 0) *x += 1;            // other_block
  __syncthreads();
}

__global__ void unzeroed(int *x) {
  if (threadIdx.x == 0) *x = 0;             // unzeroed
  atomicAdd(x, 1);                          // unzeroed
}

__global__ void no_fence(int *x) {
  if (threadIdx.x) return;
  x[1 + blockIdx.x] = 1;                    // no_fence
  if (atomicAdd(x, 1)) x[3] = x[1];         // no_fence
}

__global__ void divergent(int *x) {
  if (threadIdx.x < 32) __syncthreads();    // divergent
  x[threadIdx.x] = 1;
  __syncthreads();                          // divergent
}

__global__ void deadlock(int *x) {
  if (threadIdx.x % 2) __syncwarp();        // deadlock
  __syncthreads();                          // deadlock
}

__global__ void spin(int *x) {
  while (!atomicAdd(x, 0)) continue;        // spin
}

__global__ void past_end(int *x) {
  x[threadIdx.x + 65] = 1;                  // past_end
}

__global__ void before_shared(int *x) {
  __shared__ int tile[64];
  *x = tile[(int)threadIdx.x - 1];          // before_shared
}

__global__ void past_local(int *x) {
  int own[4] = {};
  x[threadIdx.x] = own[threadIdx.x];        // past_local
}

__global__ void misaligned(int *x) {
  *(double *)(x + 1) = 1;                   // misaligned
}

__global__ void on_host(int *x) {
  *x = 1;                                   // on_host
}

__global__ void unknown(int *x) {
  asm volatile("pmevent 7;");               // unknown
}

__global__ void nameless(int *x) __attribute__((nodebug));
__global__ void nameless(int *x) { *x = threadIdx.x; }

int main(int, char **arguments) {
  std::string fault = arguments[1];
  int *x, own;
  OK(cudaMalloc(&x, 128 * sizeof(int)));
  OK(cudaMemset(x, 0, 128 * sizeof(int)));
#define TRY(kernel) if (fault == #kernel) kernel<<<2, 64>>>(x)
  TRY(no_barrier); TRY(overwrite); TRY(shuffle); TRY(other_warp); TRY(other_block); TRY(unzeroed); TRY(no_fence);
  TRY(divergent); TRY(deadlock); TRY(spin); TRY(past_end); TRY(before_shared); TRY(past_local); TRY(misaligned);
  TRY(unknown); TRY(nameless);
  if (fault == "on_host") on_host<<<1, 1>>>(&own);
  return fault == "on_device" ? x[2] : 0;
}
