// Forced flow past obstacles on a periodic square, by the D2Q9 lattice-Boltzmann method: a loop of
// launches that each stream and collide, between two buffers that swap.
#include "harness.h"

constexpr int block_x = 32, block_y = 4, directions = 9;

// Populations are stored by direction, then by row. Direction q moves by (q % 3 - 1, q / 3 - 1).
template <class Real>
__host__ __device__ void update_cell(const Real *from, Real *to, const int *solid, Real omega,
                                     Real force, int n, int x, int y) {
  int cell = y * n + x;
  Real f[directions], density = 0, ux = 0, uy = 0;
  for (int q = 0; q < directions; q++) {
    int cx = q % 3 - 1, cy = q / 3 - 1;
    f[q] = from[(q * n + (y - cy + n) % n) * n + (x - cx + n) % n];
    density += f[q];
    ux += cx * f[q];
    uy += cy * f[q];
  }
  if (solid[cell]) {
    for (int q = 0; q < directions; q++)
      to[q * n * n + cell] = f[directions - 1 - q];
    return;
  }
  ux = (ux + force / omega) / density;
  uy /= density;
  Real speed_squared = ux * ux + uy * uy;
  for (int q = 0; q < directions; q++) {
    int cx = q % 3 - 1, cy = q / 3 - 1;
    Real weight = Real((cx ? 1 : 4) * (cy ? 1 : 4)) / 36, along = 3 * (cx * ux + cy * uy);
    Real equilibrium = weight * density * (1 + along + (along * along - 3 * speed_squared) / 2);
    to[q * n * n + cell] = f[q] + omega * (equilibrium - f[q]);
  }
}

__global__ void step_kernel(const float *from, float *to, const int *solid, float omega,
                            float force, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n)
    update_cell(from, to, solid, omega, force, n, x, y);
}

void simulate(const float *start, float omega, float force, const int *solid, float *current,
              float *next, float *end, int n, int steps) {
  size_t bytes = sizeof(float) * directions * n * n;
  dim3 grid(blocks_for(n, block_x), blocks_for(n, block_y)), block(block_x, block_y);
  cudaMemcpy(current, start, bytes, cudaMemcpyDeviceToDevice);
  for (int step = 0; step < steps; step++) {
    step_kernel<<<grid, block>>>(current, next, solid, omega, force, n);
    std::swap(current, next);
  }
  cudaMemcpy(end, current, bytes, cudaMemcpyDeviceToDevice);
}

void simulate_twin(const double *start, double omega, double force, const int *solid,
                   double *current, double *next, double *end, int n, int steps) {
  std::copy_n(start, directions * n * n, current);
  for (int step = 0; step < steps; step++) {
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        update_cell(current, next, solid, omega, force, n, x, y);
    std::swap(current, next);
  }
  std::copy_n(current, directions * n * n, end);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(12, 64, 256, 1024), steps = harness.size(7, 100, 100, 100);
  int populations = directions * n * n;
  std::vector<int> solid(n * n);
  for (int &cell : solid)
    cell = harness.index(20) == 0;
  auto start = harness.input<float>(populations, 0.1, 0.12);
  auto omega = harness.scalar(1.2f), force = harness.scalar(1e-3f);
  auto current = harness.scratch<float>(populations), next = harness.scratch<float>(populations);
  auto end = harness.output<float>(populations);
  return harness.run<simulate, simulate_twin>(start, omega, force, solid, current, next, end, n,
                                              steps);
}
