// Addresses of active data that come back by a detour.
#include <llgrad.h>
#include <stdint.h>

struct view {
  double *data;
};

// The two views are one, and both are constant.
static double through_alias(double *x, struct view *written, struct view *read) {
  written->data = x;
  return read->data[0] * x[0];
}

static double through_distance(double *x, int k) {
  double multiples[4];
  for (int i = 0; i < 4; i++) multiples[i] = x[0] * i;
  volatile intptr_t distance = (intptr_t)multiples - (intptr_t)x;
  return ((double *)((intptr_t)x + distance))[k] * x[0];
}

int main(void) {
  double x = 3, by_alias = 0, by_distance = 0, other = 0;
  struct view view = {&other};
  llgrad_reverse(through_alias, LLGRAD_DUP(&x, &by_alias), LLGRAD_CONST(&view), LLGRAD_CONST(&view));
  llgrad_reverse(through_distance, LLGRAD_DUP(&x, &by_distance), LLGRAD_CONST(2));
  return !(by_alias == 6 && by_distance == 12);
}
