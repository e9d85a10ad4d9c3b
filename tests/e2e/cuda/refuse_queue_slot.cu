// An active value goes to a slot that an atomic update found.
// error: a launch whose derivative depends on a clock, or on what an atomic update found
#include "cuda.hpp"

__global__ void enqueue(const double *x, double *queue, int *length) {
  if (x[THREAD] > 0.5) queue[atomicAdd(length, 1)] = x[THREAD] * x[THREAD];
}

double filtered(double *x, int) {
  OnDevice<double> in(x, SIZE), queue(SIZE);
  OnDevice<int> length(1);
  enqueue<<<1, SIZE>>>(in.data, queue.data, length.data);
  return weigh(queue.data);
}

int main() { CHECK_LOOPS(filtered, 1); }
