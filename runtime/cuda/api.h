// The part of CUDA's runtime that the support code and the models call, so that llgrad builds without it.

#include <stddef.h>

typedef struct { unsigned x, y, z; } dim3;
typedef int status;
typedef void *stream;

enum { OUT_OF_MEMORY = 2, INFER_DIRECTION = 4, ATTACH_GLOBAL = 1, MOST_DYNAMIC_SHARED = 8 };
enum memory { PAGEABLE, PINNED, DEVICE, MANAGED };

struct pointer_attributes {
  enum memory type;
  int device;
  void *device_pointer, *host_pointer;
  long reserved[8];
};

status cudaMalloc(void **, size_t), cudaMallocHost(void **, size_t), cudaMallocManaged(void **, size_t, unsigned);
status cudaMallocAsync(void **, size_t, stream), cudaFreeAsync(void *, stream), cudaFree(void *), cudaFreeHost(void *);
status cudaMemcpy(void *, const void *, size_t, int), cudaMemset(void *, int, size_t);
status cudaPointerGetAttributes(struct pointer_attributes *, const void *), cudaGetSymbolAddress(void **, const void *);
status cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, stream), cudaFuncSetAttribute(const void *, int, int);
status cudaGetDriverEntryPointByVersion(const char *, void **, unsigned, unsigned long long, int *);
status cudaDeviceSynchronize(void);
const char *cudaGetErrorString(status);
