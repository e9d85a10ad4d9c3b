// Describes the one device.

// Each property, with the attribute that gives the same number. All others are zero.
#define PROPERTIES(X)                                                                        \
  X(major, ComputeCapabilityMajor, 9)                                                        \
  X(warpSize, WarpSize, WARP_SIZE)                                                           \
  X(multiProcessorCount, MultiProcessorCount, limit::PROCESSORS)                             \
  X(maxThreadsPerBlock, MaxThreadsPerBlock, limit::THREADS)                                  \
  X(maxThreadsDim[0], MaxBlockDimX, limit::BLOCK[0])                                         \
  X(maxThreadsDim[1], MaxBlockDimY, limit::BLOCK[1])                                         \
  X(maxThreadsDim[2], MaxBlockDimZ, limit::BLOCK[2])                                         \
  X(maxGridSize[0], MaxGridDimX, limit::GRID[0])                                             \
  X(maxGridSize[1], MaxGridDimY, limit::GRID[1])                                             \
  X(maxGridSize[2], MaxGridDimZ, limit::GRID[2])                                             \
  X(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, limit::PROCESSOR_THREADS)      \
  X(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, limit::PROCESSOR_BLOCKS)         \
  X(sharedMemPerBlock, MaxSharedMemoryPerBlock, limit::SHARED)                               \
  X(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, limit::SHARED_ON_REQUEST)          \
  X(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, limit::PROCESSOR_SHARED)   \
  X(regsPerBlock, MaxRegistersPerBlock, 64 << 10)                                            \
  X(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 64 << 10)                          \
  X(totalConstMem, TotalConstantMemory, 64 << 10)                                            \
  X(l2CacheSize, L2CacheSize, 50 << 20)                                                      \
  X(memoryBusWidth, GlobalMemoryBusWidth, 5120)                                              \
  X(memPitch, MaxPitch, INT32_MAX)                                                           \
  X(unifiedAddressing, UnifiedAddressing, 1)                                                 \
  X(managedMemory, ManagedMemory, 1)                                                         \
  X(concurrentManagedAccess, ConcurrentManagedAccess, 1)                                     \
  X(canMapHostMemory, CanMapHostMemory, 1)                                                   \
  X(memoryPoolsSupported, MemoryPoolsSupported, 1)

namespace {

EARLY std::map<cudaLimit, size_t> device_limits{
    {cudaLimitStackSize, 1 << 10}, {cudaLimitPrintfFifoSize, 1 << 20}, {cudaLimitMallocHeapSize, 8 << 20}};

cudaError_t on_device(int device, auto work) {
  return api([&] { return device ? cudaErrorInvalidDevice : api(work); });
}

}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *out, int device) {
  return on_device(device, [&] {
    *out = {.name = "llgrad emulator", .totalGlobalMem = limit::MEMORY};
#define SET(property, attribute, value) out->property = value;
    PROPERTIES(SET)
  });
}

cudaError_t cudaDeviceGetAttribute(int *out, cudaDeviceAttr attribute, int device) {
  return on_device(device, [&] {
    switch (attribute) {
#define GIVE(property, attribute, value) \
  case cudaDevAttr##attribute: return give(out, value);
      PROPERTIES(GIVE)
      default: return give(out, 0);
    }
  });
}

cudaError_t cudaSetDevice(int device) {
  return on_device(device, [] {});
}

cudaError_t cudaGetDevice(int *out) { return give(out, 0); }
cudaError_t cudaGetDeviceCount(int *out) { return give(out, 1); }
cudaError_t cudaDriverGetVersion(int *out) { return give(out, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int *out) { return give(out, CUDART_VERSION); }
cudaError_t cudaDeviceSynchronize() { return nothing_to_do(); }
cudaError_t cudaSetDeviceFlags(unsigned) { return nothing_to_do(); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return nothing_to_do(); }

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return api([&] {
    for (int *out : {least, greatest})
      if (out) *out = 0;
  });
}

cudaError_t cudaDeviceGetLimit(size_t *out, cudaLimit limit) {
  return api([&] { *out = device_limits[limit]; });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api([&] { device_limits[limit] = value; });
}

cudaError_t cudaDeviceReset() {
  std::lock_guard lock(api_lock);
  for (auto next = regions.begin(); next != regions.end();)
    release(next++->second.start, {ALLOCATED, MANAGED, PINNED, REGISTERED});
  return lasting_error = last_error = cudaSuccess;
}
