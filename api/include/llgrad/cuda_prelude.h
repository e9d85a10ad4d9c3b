// llgrad includes this in device code, for what nvcc provides and clang does not.

// clang's version of this header has the device's `new` and `delete`.
#include <new>

extern "C" inline __device__ __attribute__((used)) void __cxa_pure_virtual() { __trap(); }

// clang ignores the attribute, so the host and the device would each have their own variable.
#undef __managed__
#define __managed__ _Pragma("GCC error \"__managed__ variables are not supported; use cudaMallocManaged\"")
