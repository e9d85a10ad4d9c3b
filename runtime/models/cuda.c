// CUDA's runtime and cuRAND's generators, in terms of allocating, copying and filling.
//
// Streams are ignored, and waiting for any part of the device waits for all of it. In a derivative, the
// address of a `__device__` variable is the one on the device.

#include "../cuda/api.h"
#include "model.h"

void *llgrad_cuda_malloc(size_t), *llgrad_cuda_malloc_managed(size_t), *llgrad_cuda_malloc_host(size_t);
void llgrad_cuda_free(void *), llgrad_cuda_copy(void *, const void *, size_t), llgrad_cuda_fill(void *, int, size_t);

#define ALLOCATES(name, allocator, ...) \
  status MODEL(name)(void **block, size_t bytes, ##__VA_ARGS__) { return (*block = allocator(bytes)) ? 0 : OUT_OF_MEMORY; }

ALLOCATES(cudaMalloc, llgrad_cuda_malloc)
ALLOCATES(cudaMallocAsync, llgrad_cuda_malloc, stream ignored)
ALLOCATES(cudaMallocManaged, llgrad_cuda_malloc_managed, unsigned flags)
ALLOCATES(cudaMallocHost, llgrad_cuda_malloc_host)
ALLOCATES(cudaHostAlloc, llgrad_cuda_malloc_host, unsigned flags)

status MODEL(cudaMallocPitch)(void **block, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + 511) & -512;
  return MODEL(cudaMalloc)(block, *pitch * height);
}

#define PARAMETERS(...) __VA_ARGS__
#define DOES(name, parameters, ...) \
  status MODEL(name)(PARAMETERS parameters) { __VA_ARGS__; return 0; }
// With the form that takes a stream.
#define DOES_ANY_TIME(name, parameters, ...) \
  DOES(name, parameters, __VA_ARGS__)        \
  DOES(name##Async, (PARAMETERS parameters, stream ignored), __VA_ARGS__)

DOES_ANY_TIME(cudaFree, (void *block), llgrad_cuda_free(block))
DOES(cudaFreeHost, (void *block), llgrad_cuda_free(block))
DOES(cudaHostGetDevicePointer, (void **address, void *block, unsigned flags), *address = block)
DOES(cudaGetSymbolAddress, (void **address, void *variable), *address = variable)

DOES_ANY_TIME(cudaMemset, (void *to, int byte, size_t bytes), llgrad_cuda_fill(to, byte, bytes))
DOES_ANY_TIME(cudaMemcpy, (void *to, const void *from, size_t bytes, int direction), llgrad_cuda_copy(to, from, bytes))
DOES_ANY_TIME(cudaMemcpyToSymbol, (char *to, const void *from, size_t bytes, size_t offset, int direction),
              llgrad_cuda_copy(to + offset, from, bytes))
DOES_ANY_TIME(cudaMemcpyFromSymbol, (void *to, const char *from, size_t bytes, size_t offset, int direction),
              llgrad_cuda_copy(to, from + offset, bytes))
DOES_ANY_TIME(cudaMemcpy2D, (char *to, size_t to_pitch, const char *from, size_t pitch, size_t width, size_t height, int direction),
              for (size_t row = 0; row < height; row++) llgrad_cuda_copy(to + row * to_pitch, from + row * pitch, width))
DOES_ANY_TIME(cudaMemset2D, (char *to, size_t pitch, int byte, size_t width, size_t height),
              for (size_t row = 0; row < height; row++) llgrad_cuda_fill(to + row * pitch, byte, width))

// Its attributes only let kernels overlap, or serve operations that llgrad refuses.
struct configuration {
  dim3 blocks, threads;
  size_t shared;
};

status MODEL(cudaLaunchKernelExC)(const struct configuration *how, const void *kernel, void **arguments) {
  return cudaLaunchKernel(kernel, how->blocks, how->threads, arguments, how->shared, NULL);
}

#define WAITS(name) status MODEL(name)(void *part) { return cudaDeviceSynchronize(); }

WAITS(cudaStreamSynchronize)
WAITS(cudaStreamQuery)

// The reverse sweep still needs the device.
status MODEL(cudaDeviceReset)(void) { return cudaDeviceSynchronize(); }

#define WAITS_FOR_EVENT(name)                                             \
  status REAL(name)(long event);                                          \
  status MODEL(name)(void *event) { return cudaDeviceSynchronize() ?: REAL(name)((long)event); }

WAITS_FOR_EVENT(cudaEventSynchronize)
WAITS_FOR_EVENT(cudaEventQuery)

// A generator leaves constants where it writes, and has a stream of its own.
#define DRAWS(name, T, parameters, arguments, ...)                                 \
  status REAL(name)(long generator, T *to, size_t count PARAMETERS parameters);    \
  status MODEL(name)(void *generator, T *to, size_t count PARAMETERS parameters) { \
    llgrad_cuda_fill(to, 0, count * sizeof *to);                                   \
    cudaDeviceSynchronize();                                                       \
    status result = REAL(name)((long)generator, to, count PARAMETERS arguments);   \
    cudaDeviceSynchronize();                                                       \
    __VA_ARGS__;                                                                   \
    return result;                                                                 \
  }

DRAWS(curandGenerate, unsigned, (), ())
DRAWS(curandGenerateUniform, float, (), ())
DRAWS(curandGenerateUniformDouble, double, (), ())

// The numbers depend on these parameters, by a function with no derivative. It gives zero, so no copy is made.
double llgrad_cuda_constant(double parameter);
#define DRAWS_AROUND(name, T)                                               \
  DRAWS(name, T, (, T mean, T spread), (, mean, spread),                    \
        T cause = llgrad_cuda_constant(mean) + llgrad_cuda_constant(spread); \
        if (cause) llgrad_cuda_copy(to, &cause, sizeof cause))

DRAWS_AROUND(curandGenerateNormal, float)
DRAWS_AROUND(curandGenerateNormalDouble, double)
DRAWS_AROUND(curandGenerateLogNormal, float)
DRAWS_AROUND(curandGenerateLogNormalDouble, double)
