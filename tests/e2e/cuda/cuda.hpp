// Checks the derivatives of host functions that launch kernels, as `loops.hpp` does those of loops.
#include "../loops/loops.hpp"

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

constexpr int SIZE = sizeof(Point) / sizeof(double);
constexpr unsigned WARP = 0xffffffff;

template <class T> struct OnDevice {
  T *data;
  explicit OnDevice(int count) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 0, count * sizeof(T));
  }
  OnDevice(const T *values, int count) : OnDevice(count) {
    cudaMemcpy(data, values, count * sizeof(T), cudaMemcpyHostToDevice);
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() { cudaFree(data); }
};

// A sum in which each element has its own weight.
inline double weigh(const double *on_device, int count = SIZE) {
  std::vector<double> values(count);
  cudaMemcpy(values.data(), on_device, count * sizeof(double), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (int i = 0; i < count; i++) sum += values[i] * (1 + 0.3 * cos(i));
  return sum;
}

using Kernel = void(const double *x, double *y, int n);

template <Kernel kernel, int blocks, int threads, int shared> double launched(double *x, int n) {
  OnDevice<double> in(x, SIZE), out(SIZE);
  kernel<<<blocks, threads, shared>>>(in.data, out.data, n);
  return weigh(out.data);
}

#define CHECK_KERNEL(kernel, blocks, threads, shared, ...) \
  for (int n : {__VA_ARGS__}) check_loops<launched<kernel, blocks, threads, shared>>(n, #kernel)
