// Every macro of llgrad.h.
#include "check.h"

#include <llgrad.h>

typedef struct { double x, y; } Point;
typedef struct { double x, y, z; } Vector;

static double scaled(const double *x, int n, double a) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a * x[i] * x[i];
  return sum;
}

static float square(float x) { return x * x; }
static void cube(double x, double *y) { *y = x * x * x; }
static double area(Point p) { return p.x * p.y; }
static Vector powers(double t) { return (Vector){t, t * t, t * t * t}; }

int main(void) {
  double x[2] = {1, 2}, dx[2] = {0, 0}, da = 99, value, tangent;
  llgrad_reverse(scaled, LLGRAD_DUP(x, dx), LLGRAD_CONST(2), LLGRAD_ACTIVE(3.0, &da), LLGRAD_VALUE(&value));
  CHECK(value, 15);
  CHECK(dx[1], 12);
  CHECK(da, 5);

  llgrad_reverse(scaled, LLGRAD_SEED(-0.5), LLGRAD_DUP(x, dx), LLGRAD_CONST(2), LLGRAD_CONST(3));
  CHECK(dx[1], 6);

  llgrad_forward(scaled, LLGRAD_CONST(x), LLGRAD_CONST(2), LLGRAD_DUP(3.0, 1), LLGRAD_TANGENT(&tangent));
  CHECK(tangent, 5);

  float slope;
  llgrad_reverse(square, LLGRAD_ACTIVE(3.0f, &slope), LLGRAD_SEED(2));
  CHECK(slope, 12);

  llgrad_forward(cube, LLGRAD_DUP(2.0, 1.0), LLGRAD_DUP_NO_NEED(&value, &tangent));
  CHECK(tangent, 12);

  Point p = {2, 3}, dp;
  llgrad_reverse(area, LLGRAD_ACTIVE(p, &dp));
  CHECK(dp.x, 3);
  CHECK(dp.y, 2);

  Vector v, dv, seed = {0, 1, 1};
  llgrad_forward(powers, LLGRAD_DUP(2.0, 1.0), LLGRAD_VALUE(&v), LLGRAD_TANGENT(&dv));
  CHECK(v.z, 8);
  CHECK(dv.z, 12);
  llgrad_reverse(powers, LLGRAD_ACTIVE(2.0, &da), LLGRAD_SEED(seed));
  CHECK(da, 16);
}
