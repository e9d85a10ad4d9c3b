// Copies and fills memory. Each form is a case of the one in three dimensions.

namespace {

// One side of a copy.
struct Box {
  char *start;
  size_t pitch, rows;

  Box(const void *start, size_t pitch, size_t rows = 0) : start((char *)start), pitch(pitch), rows(rows) {}
  Box(cudaPitchedPtr whole, cudaPos at) : Box(whole.ptr, whole.pitch, whole.ysize) { start = row(at.y, at.z) + at.x; }

  char *row(size_t y, size_t z) const { return start + (z * rows + y) * pitch; }

  // Fails if the box leaves its allocation, or should be on the device and is not.
  bool open(cudaExtent extent, bool is_on_device) const {
    Region *region = region_at(start);
    if (!region) return start && !is_on_device;
    open_region(*region);
    return region->holds(start, row(extent.height - 1, extent.depth - 1) + extent.width - start);
  }
};

bool is_empty(cudaExtent extent) { return !extent.width || !extent.height || !extent.depth; }

void each_row(cudaExtent extent, auto visit) {
  for (size_t z = 0; z < extent.depth; z++)
    for (size_t y = 0; y < extent.height; y++) visit(y, z);
}

cudaError_t copy(Box to, Box from, cudaExtent extent, cudaMemcpyKind kind) {
  return api([&] {
    if (is_empty(extent)) return cudaSuccess;
    if (extent.width > std::min(to.pitch, from.pitch)) return cudaErrorInvalidPitchValue;
    bool is_within = kind == cudaMemcpyDeviceToDevice;
    if (!to.open(extent, is_within || kind == cudaMemcpyHostToDevice) ||
        !from.open(extent, is_within || kind == cudaMemcpyDeviceToHost))
      return cudaErrorInvalidValue;
    each_row(extent, [&](size_t y, size_t z) { memmove(to.row(y, z), from.row(y, z), extent.width); });
    return cudaSuccess;
  });
}

cudaError_t fill(Box to, int byte, cudaExtent extent) {
  return api([&] {
    if (is_empty(extent)) return true;
    if (extent.width > to.pitch || !to.open(extent, true)) return false;
    each_row(extent, [&](size_t y, size_t z) { memset(to.row(y, z), byte, extent.width); });
    return true;
  });
}

}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
  return copy({to, size}, {from, size}, {size, 1, 1}, kind);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return copy({to, to_pitch}, {from, from_pitch}, {width, height, 1}, kind);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *how) {
  return copy({how->dstPtr, how->dstPos}, {how->srcPtr, how->srcPos}, how->extent, how->kind);
}

cudaError_t cudaMemcpyToSymbol(const void *twin, const void *from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return with_symbol(twin, [&](const variable &to) { return cudaMemcpy(to.start + offset, from, size, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *twin, size_t size, size_t offset, cudaMemcpyKind kind) {
  return with_symbol(twin, [&](const variable &from) { return cudaMemcpy(to, from.start + offset, size, kind); });
}

cudaError_t cudaMemset(void *to, int byte, size_t size) { return fill({to, size}, byte, {size, 1, 1}); }

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height) {
  return fill({to, pitch}, byte, {width, height, 1});
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int byte, cudaExtent extent) { return fill({to, {}}, byte, extent); }

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *how, cudaStream_t) { return cudaMemcpy3D(how); }

cudaError_t cudaMemcpyToSymbolAsync(const void *twin, const void *from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpyToSymbol(twin, from, size, offset, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *twin, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t) {
  return cudaMemcpyFromSymbol(to, twin, size, offset, kind);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t) { return cudaMemset(to, byte, size); }

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t) {
  return cudaMemset2D(to, pitch, byte, width, height);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int byte, cudaExtent extent, cudaStream_t) {
  return cudaMemset3D(to, byte, extent);
}
