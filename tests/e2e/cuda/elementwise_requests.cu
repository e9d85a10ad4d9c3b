// Requests in device code whose threads have addresses of their own, and others that only seem to.
// With a case's name it runs just that, for `tests/gpu.rs` to count its atomics.
#include "cuda.hpp"

constexpr int COUNT = 11;

__host__ __device__ double one(const double *x) { return sin(*x); }
__host__ __device__ double two(const double *x, const double *y) { return *x * sin(*y); }

__host__ __device__ double row(const double *x, int n) {
  double product = 1;
  for (int k = 0; k < n; k++) product *= x[k];
  return product;
}

struct Arrays {
  const double *x;
  double *dx;
};

// The kernel `name` runs a statement for each `i`, and so does its twin on the host.
#define CASE(name, loop, ...) \
  __global__ void name(const double *x, double *dx, double *dy, Arrays both) { loop { __VA_ARGS__; } } \
  void name##_twin(const double *x, double *dx, double *dy, Arrays both, int i) { __VA_ARGS__; }
#define ONCE if (int i = THREAD; i < COUNT)
#define STRIDED for (int i = THREAD; i < COUNT; i += blockDim.x * gridDim.x)
#define AT(offset) LLGRAD_DUP(x + (offset), dx + (offset))

__host__ __device__ inline void add(double *to, double value) {
#ifdef __CUDA_ARCH__
  atomicAdd(to, value);
#else
  *to += value;
#endif
}

static __host__ __device__ void helper(const double *x, double *dx) { llgrad_reverse(one, LLGRAD_DUP(x, dx)); }

CASE(single, ONCE, llgrad_reverse(one, AT(i)))
CASE(strided, STRIDED, llgrad_reverse(one, AT(i)))
CASE(rows, ONCE, llgrad_reverse(row, AT(4 * i), LLGRAD_CONST(4)))
CASE(pair, ONCE, llgrad_reverse(two, AT(i), LLGRAD_DUP(x + i + 1, dy + i)))
CASE(in_struct, ONCE, llgrad_reverse(one, LLGRAD_DUP(both.x + i, both.dx + i)))
CASE(in_helper, ONCE, helper(x + i, dx + i))
CASE(with_local, ONCE, double own = 0; llgrad_reverse(two, AT(i), LLGRAD_DUP(x, &own)); dy[i] = own)
CASE(with_common, ONCE, llgrad_reverse(two, AT(i), LLGRAD_DUP(x, dy)))

CASE(halved, ONCE, llgrad_reverse(one, AT(i / 2)))
CASE(long_rows, ONCE, llgrad_reverse(row, AT(3 * i), LLGRAD_CONST(4)))
CASE(neighbours, ONCE, llgrad_reverse(two, AT(i), AT(i + 1)))
CASE(strided_pair, STRIDED, llgrad_reverse(two, AT(i), LLGRAD_DUP(x + i, dy + i)))
CASE(twice, ONCE, llgrad_reverse(one, AT(i)); llgrad_reverse(two, AT(i + 1), LLGRAD_CONST(x)))
CASE(own_atomic, ONCE, llgrad_reverse(one, AT(i)); add(dx + i + 1, 1))

// `dy` lies `gap` elements above `dx`. Each row of the block does all the work.
template <auto kernel, auto twin> void check(int blocks, int rows, int gap) {
  Point x = start(), got, wanted{};
  OnDevice<double> in(x.data(), SIZE), out(SIZE);
  kernel<<<blocks, dim3(4, rows)>>>(in.data, out.data, out.data + gap, {in.data, out.data});
  cudaMemcpy(got.data(), out.data, sizeof got, cudaMemcpyDeviceToHost);
  for (int i = 0; i < COUNT * rows; i++) twin(x.data(), &wanted[0], &wanted[gap], {x.data(), &wanted[0]}, i % COUNT);
  for (int i = 0; i < SIZE; i++) CHECK(got[i], wanted[i]);
}

#define RUN(name, kernel, ...) \
  if (argc == 1 || !strcmp(argv[1], name)) check<kernel, kernel##_twin>(__VA_ARGS__)
#define USUAL(kernel, blocks) RUN(#kernel, kernel, blocks, 1, 24)

int main(int argc, char **argv) {
  USUAL(single, 3);
  USUAL(strided, 2);
  USUAL(rows, 3);
  USUAL(pair, 3);
  USUAL(in_struct, 3);
  USUAL(in_helper, 3);
  USUAL(with_local, 3);
  USUAL(with_common, 3);
  USUAL(halved, 3);
  USUAL(long_rows, 3);
  USUAL(neighbours, 3);
  USUAL(twice, 3);
  USUAL(own_atomic, 3);
  RUN("strided_pair", strided_pair, 1, 1, 6);
  RUN("two_rows", single, 3, 2, 24);
  RUN("overlapping", pair, 3, 1, 8);
  RUN("common_within", with_common, 3, 1, 5);
}
