// stops: cannot tell which of the copied bytes are floats
#include "core.hpp"

#include <string.h>

static volatile int one = 1;

static double packed_copy(const Vector &x) {
  struct __attribute__((packed)) { char tag; double value; } from[4], to[4];
  for (int i = 0; i < 4; i++) from[i].tag = i, from[i].value = x[0] * x[1] * i;
  int n = 4 * one;
  memcpy(to, from, n * sizeof *to);
  double sum = 0;
  for (int i = 0; i < n; i++) sum += to[i].value * to[i].tag + from[i].value * x[0];
  return sum;
}

int main() { CHECK_GRADIENT(packed_copy, {1.3, 2.7}); }
