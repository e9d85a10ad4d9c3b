extern __device__ int enzyme_dup, enzyme_const;
__device__ void __enzyme_autodiff(void *, ...);

// The derivative of `erf` calls `exp`, which the primal does not.
__device__ double gelu(const double *x, int i) { return x[i] * (1 + erf(x[i] * M_SQRT1_2)) / 2; }

extern "C" __global__ void gradient(const double *x, double *dx, double *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] = gelu(x, i);
  __enzyme_autodiff((void *)gelu, enzyme_dup, x, dx, enzyme_const, i);
}
