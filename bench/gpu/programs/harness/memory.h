// Bytes on the host or on the device, behind one interface.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

namespace bench {

enum class Side { cpu, gpu };

[[noreturn]] inline void fail(const char *message) {
  std::fprintf(stderr, "error: %s\n", message);
  std::exit(2);
}

inline void require(cudaError_t status) {
  if (status != cudaSuccess)
    fail(cudaGetErrorString(status));
}

// Waits for the work that was started, all of which must have succeeded.
inline void finish(Side side) {
  if (side == Side::gpu) {
    require(cudaGetLastError());
    require(cudaDeviceSynchronize());
  }
}

class Memory {
public:
  Memory(Side side, size_t bytes) : side(side), bytes(bytes) {
    if (side == Side::gpu)
      require(cudaMalloc(&address, bytes));
    else if (!(address = std::malloc(bytes)))
      fail("out of memory");
  }
  Memory(const Memory &) = delete;
  ~Memory() { side == Side::gpu ? require(cudaFree(address)) : std::free(address); }

  template <class T> T *as() const { return static_cast<T *>(address); }
  void write(const void *from) { copy(address, from); }
  void read(void *to) const { copy(to, address); }

private:
  Side side;
  size_t bytes;
  void *address;

  void copy(void *to, const void *from) const {
    if (side == Side::gpu)
      require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    else
      std::memcpy(to, from, bytes);
  }
};

} // namespace bench
