// Allocates memory, and says what an address belongs to.

namespace {

cudaError_t allocate_to(void **out, size_t size, space space) {
  return api([&] {
    if (!out) return cudaErrorInvalidValue;
    Region *region = size ? allocate(size, space) : nullptr;
    *out = region ? region->start : nullptr;
    return size && !region ? cudaErrorMemoryAllocation : cudaSuccess;
  });
}

cudaError_t with_symbol(const void *twin, auto work) {
  return api([&] { return symbols.contains(twin) ? work(*symbols[twin]) : cudaErrorInvalidSymbol; });
}

CUresult address_range(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
  std::lock_guard lock(api_lock);
  Region *region = region_at((void *)address);
  if (!region) return CUDA_ERROR_NOT_FOUND;
  if (start) *start = (CUdeviceptr)region->start;
  if (size) *size = region->size;
  return CUDA_SUCCESS;
}

}

cudaError_t cudaMalloc(void **out, size_t size) { return allocate_to(out, size, ALLOCATED); }
cudaError_t cudaMallocAsync(void **out, size_t size, cudaStream_t) { return cudaMalloc(out, size); }
cudaError_t cudaMallocManaged(void **out, size_t size, unsigned) { return allocate_to(out, size, MANAGED); }
cudaError_t cudaMallocHost(void **out, size_t size) { return allocate_to(out, size, PINNED); }
cudaError_t cudaHostAlloc(void **out, size_t size, unsigned) { return cudaMallocHost(out, size); }

cudaError_t cudaMallocPitch(void **out, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + 511) & -512;
  return cudaMalloc(out, *pitch * height);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *out, cudaExtent extent) {
  *out = {.xsize = extent.width, .ysize = extent.height};
  return cudaMallocPitch(&out->ptr, &out->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaHostRegister(void *start, size_t size, unsigned) {
  return api([&] {
    if (!start || !size) return cudaErrorInvalidValue;
    Region *last = region_before((char *)start + size - 1);
    if (last && last->start + last->size > start) return cudaErrorHostMemoryAlreadyRegistered;
    add_region((char *)start, size, REGISTERED);
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void *start) {
  return api([&] { return release(start, {ALLOCATED, MANAGED}); });
}

cudaError_t cudaFreeAsync(void *start, cudaStream_t) { return cudaFree(start); }

cudaError_t cudaFreeHost(void *start) {
  return api([&] { return release(start, {PINNED}); });
}

cudaError_t cudaHostUnregister(void *start) {
  return api([&] { return release(start, {REGISTERED}); });
}

cudaError_t cudaHostGetDevicePointer(void **out, void *host, unsigned) {
  return api([&] { return llgrad_space(*out = host) >= PINNED; });
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return api([&] { *total = limit::MEMORY, *free = limit::MEMORY - counts.bytes; });
}

// The type of a location depends on the version of CUDA.
#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation, unsigned, cudaStream_t) {
  return nothing_to_do();
}
cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, cudaMemLocation) { return nothing_to_do(); }
#else
cudaError_t cudaMemPrefetchAsync(const void *, size_t, int, cudaStream_t) { return nothing_to_do(); }
cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, int) { return nothing_to_do(); }
#endif

cudaError_t cudaGetSymbolAddress(void **out, const void *twin) {
  return with_symbol(twin, [&](const variable &variable) { return give(out, variable.start); });
}

cudaError_t cudaGetSymbolSize(size_t *out, const void *twin) {
  return with_symbol(twin, [&](const variable &variable) { return give(out, variable.size); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *out, const void *address) {
  return api([&] {
    space space = llgrad_space(address);
    *out = {};
    out->type = space == GENERIC   ? cudaMemoryTypeUnregistered
                : space == MANAGED ? cudaMemoryTypeManaged
                : space >= PINNED  ? cudaMemoryTypeHost
                                   : cudaMemoryTypeDevice;
    out->device = space == GENERIC ? cudaInvalidDeviceId : 0;
    out->devicePointer = space == GENERIC ? nullptr : (void *)address;
    out->hostPointer = out->type == cudaMemoryTypeDevice ? nullptr : (void *)address;
  });
}

extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **out, unsigned, unsigned long long,
                                                        cudaDriverEntryPointQueryResult *status) {
  bool is_known = !strcmp(name, "cuMemGetAddressRange");
  if (status) *status = is_known ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return give(out, is_known ? (void *)address_range : nullptr);
}
