// Registers the kernels and variables of modules, and launches kernels.

namespace {

struct Kernel : kernel {
  size_t static_shared, most_dynamic_shared;
};

// Each by the address of its twin on the host.
EARLY std::map<const void *, Kernel> kernels;
EARLY std::map<const void *, const variable *> symbols;

struct Configuration {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
};

// The arguments of one launch may make another.
thread_local std::vector<Configuration> configurations;

template <class T> const T &named(const T *items, long count, const char *symbol) {
  return *std::find_if(items, items + count, [&](const T &item) { return !strcmp(item.symbol, symbol); });
}

template <class Work> cudaError_t with_kernel(const void *twin, Work work) {
  return api([&] { return kernels.contains(twin) ? work(kernels[twin]) : cudaErrorInvalidDeviceFunction; });
}

bool fits(const unsigned (&size)[3], const unsigned (&most)[3]) {
  return volume(size) && std::ranges::equal(size, most, std::less_equal());
}

// Programs often ignore these errors, so they are also printed.
cudaError_t check_launch(const Kernel &kernel, const grid &grid, size_t shared) {
  auto refuse = [&](cudaError_t error, const std::string &why) {
    say(text("warning: cannot launch `%s`: %s", kernel.name, why.c_str()));
    return error;
  };
  if (!fits(grid.size, limit::GRID))
    return refuse(cudaErrorInvalidConfiguration, "no grid has the size " + triple(grid.size));
  if (!fits(grid.block_size, limit::BLOCK) || volume(grid.block_size) > limit::THREADS)
    return refuse(cudaErrorInvalidConfiguration, "no block has the size " + triple(grid.block_size));
  if (volume(grid.block_size) > (size_t)kernel.most_threads)
    return refuse(cudaErrorInvalidValue, text("its launch bounds allow %ld threads in a block", kernel.most_threads));
  if (kernel.static_shared > limit::SHARED)
    return refuse(cudaErrorInvalidValue, text("it has %zu bytes of static shared memory, and may have %zu",
                                              kernel.static_shared, limit::SHARED));
  if (shared > kernel.most_dynamic_shared)
    return refuse(cudaErrorInvalidValue, text("it asks for %zu bytes of dynamic shared memory, and may have %zu",
                                              shared, kernel.most_dynamic_shared));
  return cudaSuccess;
}

}

extern "C" {

// The handle of a module is its image.
const image *__cudaRegisterFatBinary(const void *const *wrapper) {
  std::lock_guard lock(api_lock);
  auto *module = (const image *)wrapper[1];
  for (const variable &variable : std::span(module->variables, module->variable_count))
    add_region(variable.start, variable.size, (space)variable.space, variable.name);
  return module;
}

void __cudaRegisterFatBinaryEnd(const image *) {}
// Destructors may still launch its kernels.
void __cudaUnregisterFatBinary(const image *) {}

void __cudaRegisterFunction(const image *module, const void *twin, const char *symbol) {
  std::lock_guard lock(api_lock);
  Kernel &kernel = kernels[twin] = {named(module->kernels, module->kernel_count, symbol)};
  for (const variable &shared : std::span(kernel.shared, kernel.shared_count)) kernel.static_shared += shared.size;
  kernel.most_dynamic_shared = limit::SHARED - std::min(kernel.static_shared, limit::SHARED);
}

void __cudaRegisterVar(const image *module, const void *twin, const char *symbol) {
  std::lock_guard lock(api_lock);
  symbols[twin] = &named(module->variables, module->variable_count, symbol);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.push_back({grid, block, shared, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
  if (configurations.empty()) return cudaErrorMissingConfiguration;
  Configuration &last = configurations.back();
  *grid = last.grid, *block = last.block, *shared = last.shared, *stream = last.stream;
  configurations.pop_back();
  return cudaSuccess;
}

}

// As on a GPU, it is the next call that reports a kernel's failure.
cudaError_t cudaLaunchKernel(const void *twin, dim3 size, dim3 block, void **arguments, size_t shared, cudaStream_t) {
  return with_kernel(twin, [&](Kernel &kernel) {
    grid grid{{}, {block.x, block.y, block.z}, {size.x, size.y, size.z}, (unsigned)shared};
    cudaError_t error = check_launch(kernel, grid, shared);
    if (!error) lasting_error = run_grid(kernel, grid, arguments);
    return error;
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *how, const void *twin, void **arguments) {
  return cudaLaunchKernel(twin, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *out, const void *twin) {
  return with_kernel(twin, [&](Kernel &kernel) {
    *out = {};
    out->sharedSizeBytes = kernel.static_shared;
    out->maxDynamicSharedSizeBytes = kernel.most_dynamic_shared;
    out->maxThreadsPerBlock = kernel.most_threads;
    out->numRegs = 32;
    out->ptxVersion = out->binaryVersion = kernel.architecture;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void *twin, cudaFuncAttribute attribute, int value) {
  return with_kernel(twin, [&](Kernel &kernel) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (value < 0 || kernel.static_shared + value > limit::SHARED_ON_REQUEST) return cudaErrorInvalidValue;
    kernel.most_dynamic_shared = value;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void *, cudaFuncCache) { return nothing_to_do(); }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *twin, int size, size_t shared) {
  return with_kernel(twin, [&](Kernel &kernel) {
    if (size <= 0) return cudaErrorInvalidValue;
    size_t by_threads = limit::PROCESSOR_THREADS / ((size + WARP_SIZE - 1) & -WARP_SIZE);
    size_t by_memory = limit::PROCESSOR_SHARED / (limit::RESERVED_SHARED + kernel.static_shared + shared);
    bool can_run = size <= kernel.most_threads && shared <= kernel.most_dynamic_shared;
    *blocks = can_run ? std::min({by_threads, by_memory, limit::PROCESSOR_BLOCKS}) : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *twin, int size,
                                                                   size_t shared, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, twin, size, shared);
}
