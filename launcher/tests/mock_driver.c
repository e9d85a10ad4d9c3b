// Stands in for libcuda.so.1. It cannot run PTX: its kernels are those of examples/swish.cu, in C.
//
// MOCK_INIT, MOCK_LOAD and MOCK_SYNCHRONIZE each give a code for that step to fail with.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500 };

static int planned(const char *step) { return getenv(step) ? atoi(getenv(step)) : 0; }

int cuInit(void) { return planned("MOCK_INIT"); }
int cuDeviceGet(int *device) { return *device = 0; }
int cuDeviceGetName(char *name) { return !strcpy(name, "Mock H100"); }
int cuDevicePrimaryCtxRetain(void **context) { return !(*context = context); }
int cuDevicePrimaryCtxRelease_v2(void) { return 0; }
int cuDevicePrimaryCtxSetFlags_v2(void) { return 0; }
int cuCtxSetCurrent(void) { return 0; }

int cuDeviceGetAttribute(int *value, int attribute) {
  enum { MAJOR = 75, MOST_SHARED = 97 };
  *value = attribute == MAJOR ? 9 : attribute == MOST_SHARED ? 232448 : 0;
  return 0;
}

int cuGetErrorString(int code, const char **text) {
  switch (code) {
  case 100: *text = "no CUDA-capable device is detected"; return 0;
  case 222: *text = "the provided PTX was compiled with an unsupported toolchain"; return 0;
  case 700: *text = "an illegal memory access was encountered"; return 0;
  default: return INVALID_VALUE;
  }
}

int cuMemAlloc_v2(void **address, size_t bytes) { return !(*address = malloc(bytes)); }
int cuMemFree_v2(void *address) { return free(address), 0; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return !memcpy(to, from, bytes); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { return !memcpy(to, from, bytes); }

int cuStreamCreateWithPriority(void **stream) { return !(*stream = stream); }
int cuStreamSynchronize(void) { return planned("MOCK_SYNCHRONIZE"); }
int cuStreamDestroy_v2(void) { return 0; }
int cuEventCreate(void **event) { return !(*event = event); }
int cuEventRecord(void) { return 0; }
int cuEventElapsedTime(float *milliseconds) { return *milliseconds = 0.25f, 0; }
int cuEventDestroy_v2(void) { return 0; }

int cuModuleLoadDataEx(char **module, const char *ptx) { return *module = strdup(ptx), planned("MOCK_LOAD"); }
int cuModuleUnload(char *module) { return free(module), 0; }

int cuModuleGetFunction(char **function, const char *module, const char *name) {
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  *function = strdup(name);
  return strstr(module, entry) ? 0 : NOT_FOUND;
}

int cuFuncGetAttribute(int *value, int attribute) {
  enum { MOST_THREADS = 0, REGISTERS = 4 };
  *value = attribute == MOST_THREADS ? 512 : attribute == REGISTERS ? 128 : 0;
  return 0;
}

static unsigned most_shared = 48 << 10;
int cuFuncSetAttribute(void *function, int attribute, unsigned value) { return most_shared = value, 0; }

int cuLaunchKernel(const char *name, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **next) {
  if (shared > most_shared) return INVALID_VALUE;
  int reverse = strstr(name, "reverse") != NULL, forward = strstr(name, "forward") != NULL;
  float *x = *(float **)*next++, *dx = reverse || forward ? *(float **)*next++ : NULL;
  float *y = *(float **)*next++, *dy = reverse || forward ? *(float **)*next++ : NULL;
  float beta = *(float *)*next++, tangent = forward ? *(float *)*next++ : 0;
  int n = *(int *)*next++;
  for (int i = 0; i < n && i < gx * bx; i++) {
    float s = 1 / (1 + expf(-beta * x[i]));
    float by_x = s + beta * x[i] * s * (1 - s), by_beta = x[i] * x[i] * s * (1 - s);
    y[i] = x[i] * s;
    if (forward) dy[i] = by_x * dx[i] + by_beta * tangent;
    if (reverse) dx[i] += by_x * dy[i], **(float **)*next += by_beta * dy[i], dy[i] = 0;
  }
  return 0;
}
