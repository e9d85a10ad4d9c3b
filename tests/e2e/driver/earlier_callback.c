// error: cannot differentiate `run_callback`
#include <llgrad.h>

void register_callback(double (*callback)(double));
double run_callback(double t);

static double rate;
static double grow(double t) { return rate * t; }

static double f(const double *x) {
  rate = *x;
  return run_callback(2);
}

int main(void) {
  double x = 1, dx = 0;
  register_callback(grow);
  llgrad_reverse(f, LLGRAD_DUP(&x, &dx));
  return dx != 2;
}
