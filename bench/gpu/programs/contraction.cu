// Two rank-3 tensors contracted over their middle axes, with one thread for each element of the
// result: c[i][j][l][m] is the sum over k of a[i][k][j] * b[l][k][m].
#include "harness.h"

constexpr int block = 256;

__global__ void contract_kernel(const float *a, const float *b, float *c, int n) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= n * n * n * n)
    return;
  int m = index % n, l = index / n % n, j = index / (n * n) % n, i = index / (n * n * n);
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[(i * n + k) * n + j] * b[(l * n + k) * n + m];
  c[index] = sum;
}

void contract(const float *a, const float *b, float *c, int n) {
  contract_kernel<<<blocks_for(n * n * n * n, block), block>>>(a, b, c, n);
}

void contract_twin(const double *a, const double *b, double *c, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int l = 0; l < n; l++) {
        double *row = &c[((i * n + j) * n + l) * n];
        std::fill(row, row + n, 0.0);
        for (int k = 0; k < n; k++)
          for (int m = 0; m < n; m++)
            row[m] += a[(i * n + k) * n + j] * b[(l * n + k) * n + m];
      }
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(6, 12, 28, 64);
  auto a = harness.input<float>(n * n * n, -1, 1), b = harness.input<float>(n * n * n, -1, 1);
  auto c = harness.output<float>(n * n * n * n);
  return harness.run<contract, contract_twin>(a, b, c, n);
}
