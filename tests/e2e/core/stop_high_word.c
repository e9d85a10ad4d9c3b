// stops: integer arithmetic changed the bits of an active float
#include <llgrad.h>
#include <stdint.h>
#include <string.h>

static volatile double point = 1.3;

static double cube_root_guess(double x) {
  uint64_t bits;
  memcpy(&bits, &x, 8);
  bits = (uint64_t)((uint32_t)(bits >> 32) / 3 + (682 << 20)) << 32;
  memcpy(&x, &bits, 8);
  return x * point;
}

int main(void) {
  double tangent;
  llgrad_forward(cube_root_guess, LLGRAD_DUP((double)point, 1.0), LLGRAD_TANGENT(&tangent));
}
