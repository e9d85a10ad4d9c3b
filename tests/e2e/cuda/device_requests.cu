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

struct Settings {
  int first;
  double weights[2];
  float shift;
};

__device__ double3 bend(const double *x, Settings settings, double3 p) {
  return {x[settings.first] * settings.weights[1] * p.x, p.y * p.z + settings.shift, p.x * p.z};
}

__global__ void with_structs(const double *x, double *dx, Settings settings, double *out) {
  double3 p = {2, 3, 5}, seed = {1, 10, 100}, direction = {0, 1, 1}, adjoint = {}, tangent;
  llgrad_reverse(bend, LLGRAD_DUP(x, dx), LLGRAD_CONST(settings), LLGRAD_DUP(p, &adjoint), LLGRAD_SEED(seed));
  llgrad_forward(bend, LLGRAD_CONST(x), LLGRAD_CONST(settings), LLGRAD_DUP(p, direction), LLGRAD_TANGENT(&tangent));
  out[0] = dx[1], out[1] = adjoint.x, out[2] = adjoint.y, out[3] = adjoint.z, out[4] = tangent.y, out[5] = tangent.z;
}

static void check_structs() {
  Point x = start(), got;
  OnDevice<double> in(x.data(), SIZE), shadow(SIZE), out(SIZE);
  with_structs<<<1, 1>>>(in.data, shadow.data, {1, {0, 7}, 4}, out.data);
  cudaMemcpy(got.data(), out.data, sizeof got, cudaMemcpyDeviceToHost);
  double wanted[] = {14, 7 * x[1] + 500, 50, 230, 8, 2};
  for (int k = 0; k < 6; k++) CHECK(got[k], wanted[k]);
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
  check_structs();
  check_slopes<double, precise>(1e-6, 1e-7);
  check_slopes<float, fast>(3e-3f, 3e-3);
}
