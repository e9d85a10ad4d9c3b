// Inline PTX: written here, in CUDA's headers, and in libdevice.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda_fp16.h>

#include "check.h"

namespace cg = cooperative_groups;

// What one block of PTX gives for three integers.
#define PTX(text, a, b, c) ({ int out; asm(text : "=r"(out) : "r"(a), "r"(b), "r"(c)); out; })

__global__ void bits(int one) {
  CHECK(PTX("bfe.u32 %0, %1, %2, %3;", 0xabcd * one, 4, 8) == 0xbc);
  CHECK(PTX("bfe.s32 %0, %1, %2, %3;", 0xabcd * one, 4, 8) == (signed char)0xbc);
  CHECK(PTX("bfe.s32 %0, %1, %2, %3;", -one, 4, 0) == 0);
  CHECK(PTX("bfi.b32 %0, %1, %2, 8, %3;", 0x12 * one, 0xffff, 4) == 0xf2ff);
  CHECK(PTX("shr.s32 %0, %1, %2;", -8, 40 * one, 0) == -1 && PTX("shl.b32 %0, %1, %2;", 1, 32 * one, 0) == 0);
  CHECK(PTX("bfind.u32 %0, %1;", 9 * one, 0, 0) == 3 && PTX("mad.hi.s32 %0, %1, %2, %3;", -one, 5, 10) == 9);
  CHECK(PTX("{ .reg .u32 t; sub.cc.u32 t, %1, %2; subc.u32 %0, %3, 0; }", one, 2, 10) == 9);
  CHECK(PTX("{ .reg .pred p; // a comment\n setp.lt.s32 p, %1, %2; mov.b32 %0, 1; @!p mov.b32 %0, %3; }",
            one, -1, 7) == 7);
  CHECK(PTX("{ .reg .f32 x; cvt.rn.f32.s32 x, %1; mul.f32 x, x, 0fBFC00000; cvt.rmi.s32.f32 %0, x; }",
            one, 0, 0) == -2);
  CHECK(__funnelshift_l(0x80000000, one, 33) == 3 && __funnelshift_rc(5, one, 40) == 1);
}

__global__ void memory(float4 *x, signed char *byte) {
  __shared__ float slots[2];
  float y;
  asm volatile("st.global.cg.v4.f32 [%0], {%1, %1, %2, %2};" ::"l"(x), "f"(1.f), "f"(3.f) : "memory");
  asm volatile("ld.global.cs.v2.f32 {_, %0}, [%1+8];" : "=f"(y) : "l"(x) : "memory");
  asm volatile("st.shared.f32 [%0 + 4], %1;" ::"r"((unsigned)__cvta_generic_to_shared(slots)), "f"(y) : "memory");
  asm volatile("red.global.add.f32 [%1], %0; add.f32 %0, %0, 0.5;" : "+f"(y) : "l"(x) : "memory");
  CHECK(slots[1] == 3 && x->x == 4 && y == 3.5f);
  *byte = -3;
  int extended;
  asm volatile("ld.acquire.gpu.s8 %0, [%1];" : "=r"(extended) : "l"(byte) : "memory");
  CHECK(extended == -3);
}

__global__ void libraries(double large, double *results) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  CHECK(cg::reduce(tile, 0.5 * tile.thread_rank(), cg::plus<double>()) == 14);
  CHECK(cg::reduce(tile, 1, cg::plus<int>()) == 8);
  if (threadIdx.x % 2) CHECK(cg::coalesced_threads().size() == 16);
  cg::this_thread_block().sync();
  CHECK(__half2float(__hadd(__float2half(1.5f), __int2half_rn(2))) == 3.5f);
  __half2 pair = __floats2half2_rn(1, 2);
  CHECK(__high2float(__hfma2(pair, pair, pair)) == 6);
  if (threadIdx.x == 0) sincos(large, results, results + 1);
}

__global__ void count(int *counts) {
  if (threadIdx.x % 4 == 1) asm volatile("exit;");
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_device>(counts[0]).fetch_add(1);
  atomicAdd_system(counts + 1, cg::this_grid().thread_rank() >= 64);
}

int main() {
  double *results = managed<double>(2);
  int *counts = managed<int>(2);
  count<<<2, 64>>>(counts);
  bits<<<1, 1>>>(1);
  memory<<<1, 1>>>(managed<float4>(1), managed<signed char>(1));
  libraries<<<1, 64>>>(1e22, results);
  LAUNCHED();
  CHECK(counts[0] == 96 && counts[1] == 48);
  CHECK(fabs(results[0] - sin(1e22)) < 1e-15 && fabs(results[1] - cos(1e22)) < 1e-15);
}
