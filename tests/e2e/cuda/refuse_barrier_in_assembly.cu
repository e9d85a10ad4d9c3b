// A barrier in inline PTX that llgrad cannot rewrite.
// error: a kernel that orders its threads with inline assembly
#include "cuda.hpp"

__global__ void exchange(const double *x, double *y, int) {
  y[THREAD] = x[THREAD] * x[THREAD];
  asm volatile("{ .reg .pred p; setp.eq.u32 p, 1, 1; @p bar.sync 0; }" ::: "memory");
  y[4 + THREAD] = y[3 - THREAD] * x[0];
}

int main() { CHECK_KERNEL(exchange, 1, 4, 0, 0); }
