// Requests in device code, and the slopes of libdevice.
#include "cuda.hpp"

__host__ __device__ double energy(const double *x, int n) {
  double sum = 0, u = 1;
  for (int i = 0; i < n; i++) u = sin(u + x[i]), sum += u * x[i];
  return sum;
}

// Each thread has a gradient of its own, and all add to a common one.
__global__ void gradients(const double *x, double *own, double *common) {
  double point[4], gradient[4] = {};
  for (int k = 0; k < 4; k++) point[k] = x[THREAD + k];
  llgrad_reverse(energy, LLGRAD_DUP(point, gradient), LLGRAD_CONST(4));
  own[THREAD] = gradient[THREAD % 4];
  llgrad_reverse(energy, LLGRAD_DUP(x, common), LLGRAD_CONST(THREAD));
}

static void check_gradients() {
  Point x = start(), wanted{}, own, common;
  OnDevice<double> in(x.data(), SIZE), owns(SIZE), sums(SIZE);
  gradients<<<1, 40>>>(in.data, owns.data, sums.data);
  cudaMemcpy(own.data(), owns.data, sizeof own, cudaMemcpyDeviceToHost);
  cudaMemcpy(common.data(), sums.data, sizeof common, cudaMemcpyDeviceToHost);
  for (int t = 0; t < 40; t++) {
    double gradient[4] = {};
    llgrad_reverse(energy, LLGRAD_DUP(&x[t], gradient), LLGRAD_CONST(4));
    CHECK(own[t], gradient[t % 4]);
    llgrad_reverse(energy, LLGRAD_DUP(x.data(), wanted.data()), LLGRAD_CONST(t));
  }
  for (int i = 0; i < SIZE; i++) CHECK(common[i], wanted[i]);
}

template <class T> using Slope = T (*)(T);

template <class T, Slope<T> f> __device__ T backward(T x) {
  T slope;
  llgrad_reverse(f, LLGRAD_ACTIVE(x, &slope));
  return slope;
}

template <class T, Slope<T> f> __device__ T forward(T x) {
  T slope;
  llgrad_forward(f, LLGRAD_DUP(x, T(1)), LLGRAD_TANGENT(&slope));
  return slope;
}

template <class T, Slope<T> f> __device__ Slope<T> slopes[2] = {backward<T, f>, forward<T, f>};

// The derivatives are called through pointers.
template <class T, Slope<T> f> __global__ void compare(double *errors, T step) {
  T x = T(0.2) + T(0.15) * (THREAD / 2), difference = (f(x + step) - f(x - step)) / (2 * step);
  errors[THREAD] = fabs(slopes<T, f>[THREAD % 2](x) / difference - 1);
}

__device__ double precise(double x) {
  double sine, cosine, whole;
  sincos(x, &sine, &cosine);
  return sine * cosine + rsqrt(x) + 2 * sinpi(x) + cospi(x / 3) + 3 * rcbrt(x) + normcdf(x) + 4 * erfcx(x) + erfinv(x) +
         5 * erfcinv(x) + normcdfinv(x) + rhypot(x, 2 * x) + norm3d(x, 1, x * x) + lgamma(x) + pow(x, 3) + modf(7 * x, &whole) +
         __dmul_rn(x, x) + __drcp_rz(x) + __fma_ru(x, x, x) + __longlong_as_double(__double_as_longlong(x)) + min(x, 0.4);
}

__device__ float fast(float x) {
  return __expf(x) + 2 * __logf(x) + __fdividef(x, 1 + x * x) - rsqrtf(x) + __sinf(x) * __cosf(x) + __powf(x, x) +
         __saturatef(2.2f * x) + __fadd_rn(x, x) + __frsqrt_rn(x + 1) + __exp10f(x) + __log2f(x) + __tanf(x);
}

template <class T, Slope<T> f> void check_slopes(T step, double tolerance) {
  OnDevice<double> errors(SIZE);
  compare<T, f><<<1, 8>>>(errors.data, step);
  CHECK(weigh(errors.data) < tolerance, true);
}

int main() {
  check_gradients();
  check_slopes<double, precise>(1e-6, 1e-7);
  check_slopes<float, fast>(3e-3f, 3e-3);
}
