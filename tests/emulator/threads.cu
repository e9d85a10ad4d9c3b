// Grids, barriers, warp operations and hand-offs that are all free of races.

#include "check.h"

__global__ void number(int *out) {
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  CHECK(__nvvm_read_ptx_sreg_laneid() == thread % 32);
  CHECK(__nvvm_read_ptx_sreg_lanemask_lt() == (1u << thread % 32) - 1);
  out[i] += i;
}

__global__ void barriers() {
  extern __shared__ double dynamic[];
  __shared__ char bytes[100];
  __shared__ float agreed;
  int t = threadIdx.x;
  CHECK(isnan(dynamic[t]) && isnan(agreed));
  __syncthreads();
  if (t >= 70) return;
  dynamic[t] = bytes[t] = t;
  agreed = 3;
  CHECK(__syncthreads_count(t % 2) == 35 && agreed == 3);
  CHECK(dynamic[69 - t] == 69 - t && bytes[69 - t] == 69 - t);
  CHECK(__syncthreads_and(t < 70) && !__syncthreads_and(t) && __syncthreads_or(t == 9) && !__syncthreads_or(0));
  if (t < 32) __barrier_sync(1);
  else __barrier_sync(1);
}

__global__ void warps() {
  int lane = threadIdx.x % 32;
  for (int width = 2; width <= 32; width *= 2) {
    int within = lane % width;
    CHECK(__shfl_sync(ALL, lane, 1, width) == lane - within + 1);
    CHECK(__shfl_up_sync(ALL, 0.5f * lane, 3, width) == 0.5f * (within < 3 ? lane : lane - 3));
    CHECK(__shfl_down_sync(ALL, 0.1 * lane, 3, width) == 0.1 * (within + 3 < width ? lane + 3 : lane));
    CHECK(__shfl_xor_sync(ALL, lane, 4, width) == (width > 4 || lane & 4 ? lane ^ 4 : lane));
  }
  CHECK(__ballot_sync(ALL, lane % 2) == 0xaaaaaaaa && __any_sync(ALL, lane == 5) && !__all_sync(ALL, lane));
  CHECK(__uni_sync(ALL, 0) && __match_any_sync(ALL, lane / 8) == 0xffu << lane / 8 * 8);
  int same;
  CHECK(__match_all_sync(ALL, 7ll, &same) == ALL && same && !__match_all_sync(ALL, lane, &same) && !same);
  CHECK(__reduce_add_sync(ALL, lane) == 496 && __reduce_min_sync(ALL, 3 - lane) == -28);
  if (lane < 5) CHECK(__activemask() == 0x1f);
  else CHECK(__activemask() == ~0x1fu);

  __shared__ int slots[64];
  slots[threadIdx.x] = lane;
  __syncwarp(0xfu << lane / 4 * 4);
  CHECK(slots[threadIdx.x ^ 3] == (lane ^ 3));
  __syncwarp();
  CHECK(slots[threadIdx.x ^ 31] == (lane ^ 31));
}

__global__ void in_step(int *out) {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = threadIdx.x, sums[threadIdx.x + 32] = 0;
  for (int step = 16; step; step /= 2) sums[threadIdx.x] += sums[threadIdx.x + step];
  if (threadIdx.x == 0) *out = sums[0];
}

__device__ unsigned finished;
__device__ int lock;

// The last block to finish adds up what the others left.
__global__ void hand_over(int *parts, int *total, int *locked) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x;
    __threadfence();
    is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(total, parts[threadIdx.x]);

  while (atomicCAS(&lock, 0, 1)) continue;
  ++*locked;
  __threadfence();
  atomicExch(&lock, 0);
}

__global__ void swap_in(int *largest) {
  for (int old = *largest, seen = -1; seen != old;) old = atomicCAS(largest, seen = old, max(old, (int)threadIdx.x));
}

__global__ void wait_for_later_warp(int *flag) {
  if (threadIdx.x == 63) atomicExch(flag, 1);
  while (!atomicAdd(flag, 0)) continue;
}

int main() {
  int count = 2 * 3 * 4 * 5 * 3 * 7, *numbers = managed<int>(count), *sums = managed<int>(5);
  number<<<dim3(2, 3, 4), dim3(5, 3, 7)>>>(numbers);
  LAUNCHED();
  for (int i = 0; i < count; i++) CHECK(numbers[i] == i);
  barriers<<<3, 100, 100 * sizeof(double)>>>();
  warps<<<2, 64>>>();
  in_step<<<1, 32>>>(sums);
  hand_over<<<10, 40>>>(numbers, sums + 1, sums + 2);
  swap_in<<<2, 50>>>(sums + 3);
  wait_for_later_warp<<<1, 64>>>(sums + 4);
  LAUNCHED();
  CHECK(sums[0] == 496 && sums[1] == 45 && sums[2] == 400 && sums[3] == 49);
}
