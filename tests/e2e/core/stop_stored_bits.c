// stops: integer arithmetic changed the bits of an active float
#include <llgrad.h>
#include <stdint.h>
#include <string.h>

static volatile long one = 1;

static void halved_bits(double *x, double *y, long n) {
  for (long i = 0; i < n; i++) {
    double square = x[i] * x[i];
    uint64_t bits;
    memcpy(&bits, &square, 8);
    bits = bits / 2 + 12345;
    memcpy(y + i, &bits, 8);
  }
}

int main(void) {
  double x = 2, dx = 1, y, dy = 0;
  llgrad_forward(halved_bits, LLGRAD_DUP(&x, &dx), LLGRAD_DUP(&y, &dy), LLGRAD_CONST(one));
}
