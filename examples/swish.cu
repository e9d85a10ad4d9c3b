// llgrad grad examples/swish.cu swish '[-1, 0, 1, 2]' '[0, 0, 0, 0]' 1.5 4 --output y --grid 1 --block 32
// llgrad ptx examples/swish.cu --reverse swish -o swish.ptx

extern "C" __global__ void swish(const float *x, float *y, float beta, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / (1 + expf(-beta * x[i]));
}
