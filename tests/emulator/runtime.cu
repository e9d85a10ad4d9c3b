// The runtime's API, variables, parameters, pointers to functions, and libdevice.

#include <cassert>
#include <cuda.h>

#include "check.h"

struct Line {
  bool is_flipped;
  double slope[3];
};

__constant__ double offsets[2] = {10, 20};
__device__ int calls;
__device__ double twice(double x) { return 2 * x; }
__device__ double (*chosen)(double) = twice;

template <class T> __global__ void apply(Line line, signed char sign, double (*f)(double), T *x) {
  line.slope[1] *= sign;
  x[threadIdx.x] = f(x[threadIdx.x]) * line.slope[threadIdx.x % 3] + offsets[line.is_flipped];
  atomicAdd(&calls, 1);
}

void variables() {
  double (*f)(double), x[3] = {1, 2, 3}, *on_device, offset = 30;
  OK(cudaMemcpyFromSymbol(&f, chosen, sizeof f));
  OK(cudaMemcpyToSymbol(offsets, &offset, sizeof offset, sizeof offset));
  OK(cudaMalloc(&on_device, sizeof x));
  OK(cudaMemcpy(on_device, x, sizeof x, cudaMemcpyHostToDevice));
  apply<<<1, 3>>>(Line{true, {1, 2, 3}}, -1, f, on_device);
  OK(cudaMemcpy(x, on_device, sizeof x, cudaMemcpyDefault));
  CHECK(x[0] == 32 && x[1] == 22 && x[2] == 48);
  int count, *address;
  OK(cudaGetSymbolAddress((void **)&address, calls));
  OK(cudaMemcpy(&count, address, sizeof count, cudaMemcpyDeviceToHost));
  CHECK(count == 3);
  OK(cudaFree(on_device));
}

void memory() {
  float *rows, host[2][3];
  size_t pitch, size;
  cudaStream_t stream;
  cudaEvent_t event;
  OK(cudaStreamCreate(&stream));
  OK(cudaEventCreate(&event));
  OK(cudaMallocPitch(&rows, &pitch, sizeof host[0], 2));
  OK(cudaMemset2DAsync(rows, pitch, 0, 8, 2, stream));
  OK(cudaMemcpy2DAsync(host, sizeof host[0], rows, pitch, sizeof host[0], 2, cudaMemcpyDeviceToHost, stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaEventSynchronize(event));
  CHECK(host[1][1] == 0 && std::isnan(host[1][2]));

  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, rows + 1));
  CHECK(attributes.type == cudaMemoryTypeDevice);
  OK(cudaPointerGetAttributes(&attributes, host));
  CHECK(attributes.type == cudaMemoryTypeUnregistered);
  CUresult (*range)(CUdeviceptr *, size_t *, CUdeviceptr);
  CUdeviceptr start;
  OK(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&range, 12000, 0));
  CHECK(!range(&start, &size, CUdeviceptr(rows + 5)) && start == CUdeviceptr(rows) && size == 2 * pitch);

  CHECK(cudaMemset(rows, 0, 2 * pitch + 1) == cudaErrorInvalidValue);
  CHECK(cudaFree(rows + 1) == cudaErrorInvalidValue);
  CHECK(cudaMalloc(&rows, 1ul << 40) == cudaErrorMemoryAllocation);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaSuccess);
}

__global__ void maths(double half) {
  auto is_near = [](double got, double want) { return fabs(got - want) < 1e-6; };
  CHECK(is_near(exp(half), 1.6487213) && is_near(__expf(half), 1.6487213) && is_near(__logf(half), -0.6931472));
  CHECK(is_near(normcdf(half), 0.6914625) && is_near(erfinv(half), 0.4769363) && is_near(rsqrtf(half), 1.4142136));
  CHECK(__float2int_rd(-half) == -1 && __fadd_ru(half, 1e-20f) > half && __umulhi(1 << 31, 6) == 3);
}

__global__ void __launch_bounds__(128) large(int index) {
  __shared__ char fixed[1000];
  extern __shared__ char dynamic[];
  fixed[index % 1000] = dynamic[index] = 1;
  assert(index);
}

void launches() {
  large<<<0, 1>>>(1);
  CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
  large<<<1, 256>>>(1);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  large<<<1, 1, 48 << 10>>>(1);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 << 10) == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  int blocks;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, large, 128, 100000));
  CHECK(blocks == 2 && cudaGetLastError() == cudaErrorInvalidValue);
  large<<<1, 1, 100000>>>(99999);
  LAUNCHED();

  large<<<1, 1, 1>>>(0);
  CHECK(cudaDeviceSynchronize() == cudaErrorAssert && cudaFree(nullptr) == cudaErrorAssert);
  OK(cudaDeviceReset());
}

__global__ void greet() { printf("%s %*d %.1f %lld%%\n", "thread", 2, threadIdx.x, 0.5f, 1ll << 40); }

int main() {
  variables();
  memory();
  launches();
  maths<<<1, 1>>>(0.5);
  greet<<<1, 2>>>();
  LAUNCHED();
}
