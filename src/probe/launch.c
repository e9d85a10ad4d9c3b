
// Follows runner.c where its entries are kernels. kernel.rs adds the table of launches.

typedef struct { unsigned x, y, z; } dim3;
typedef struct { char *kernel; dim3 grid, block; size_t shared; } Launch;
extern const Launch launches[];

enum { TO_DEVICE = 1, TO_HOST = 2, MOST_DYNAMIC_SHARED = 8 };
int cudaMalloc(char **, size_t);
int cudaMemcpy(void *, const void *, size_t, int);
int cudaFuncSetAttribute(const void *, int, int);
int cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
int cudaDeviceSynchronize(void);
const char *cudaGetErrorString(int);

static void check(int error) {
  if (error) fprintf(stderr, "error: cannot run the kernel: %s\n", cudaGetErrorString(error)), exit(1);
}

static void call(int entry) {
  Launch launch = launches[entry];
  void **arguments = calloc(count, sizeof *arguments);
  for (uint64_t i = 0; i < count; i++) {
    arguments[i] = headers[i].passing == VALUE ? (void *)data[i] : &tables[i];
    if (headers[i].passing == VALUE) continue;
    check(cudaMalloc(&tables[i], headers[i].bytes));
    check(cudaMemcpy(tables[i], data[i], headers[i].bytes, TO_DEVICE));
  }
  if (cudaFuncSetAttribute(launch.kernel, MOST_DYNAMIC_SHARED, launch.shared)) {
    fprintf(stderr, "error: a block has no room for %zu bytes of dynamic shared memory; a derivative needs twice as "
                    "much as its primal, so use smaller blocks or tiles\n", launch.shared);
    exit(1);
  }
  check(cudaLaunchKernel(launch.kernel, launch.grid, launch.block, arguments, launch.shared, NULL));
  check(cudaDeviceSynchronize());
  for (uint64_t i = 0; i < count; i++)
    if (headers[i].passing != VALUE) check(cudaMemcpy(data[i], tables[i], headers[i].bytes, TO_HOST));
}
