// Structs by value, which the request and its target can pass in different ways, and as results.
#include "check.h"

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return;

typedef struct { double scale; int power; } Term;
typedef struct { double x, y; } Point;
typedef struct { double x, y, z; } Vector;
typedef struct { float x, y, z; } Small;
typedef struct { const double *data; long size; } Slice;
typedef struct { Vector value, tangent; } Both;

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
Point __enzyme_autodiff_point(void *, ...);
Vector __enzyme_autodiff_vector(void *, ...);
Small __enzyme_autodiff_small(void *, ...);
Vector __enzyme_fwddiff_vector(void *, ...);
Both __enzyme_fwddiff_both(void *, ...);

static double late(int a, int b, int c, Term term, double x) { return a * b * c * term.scale * term.power * x; }
static double weigh(Point p, double t) { return p.x * p.y * t; }
static double volume(double x, double y, double z) { return x * y * z; }
static float small_volume(float x, float y, float z) { return x * y * z; }
static double ends(Slice s) { return s.data[0] * s.data[s.size - 1]; }
static double box(Vector v) { return v.x * v.y * v.z; }
static Vector powers(double t) { return (Vector){t, t * t, t * t * t}; }

static Point global = {2, 3};

int main(void) {
  Term term = {0.5, 4};
  CHECK(__enzyme_autodiff(late, enzyme_const, 1, enzyme_const, 2, enzyme_const, 3, enzyme_const, term, 1.0), 12);

  Point p = {2, 3}, dp = {1, 0};
  CHECK(__enzyme_autodiff(weigh, enzyme_const, p, 5.0), 6);
  CHECK(__enzyme_autodiff(weigh, enzyme_const, global, 5.0), 6);
  CHECK(__enzyme_autodiff_point(weigh, enzyme_out, p, enzyme_const, 5.0).y, 10);
  CHECK(__enzyme_fwddiff(weigh, enzyme_dup, p, dp, enzyme_const, 5.0), 15);

  CHECK(__enzyme_autodiff_vector(volume, 2.0, 3.0, 4.0).z, 6);
  Small small = __enzyme_autodiff_small(small_volume, 2.0f, 3.0f, 4.0f);
  CHECK(small.y, 8);
  CHECK(small.z, 6);

  double x[2] = {2, 3}, dx[2] = {0, 0};
  __enzyme_autodiff(ends, enzyme_dup, (Slice){x, 2}, (Slice){dx, 2});
  CHECK(dx[0], 3);

  Vector v = {2, 3, 4}, dv = {0, 0, 0};
  __enzyme_autodiff(box, v, &dv);
  CHECK(dv.y, 8);
  CHECK(__enzyme_fwddiff(box, v, (Vector){0, 0, 1}), 6);

  CHECK(__enzyme_fwddiff_vector(powers, 2.0, 1.0).z, 12);
  Both both = __enzyme_fwddiff_both(powers, enzyme_primal_return, 2.0, 1.0);
  CHECK(both.value.z, 8);
  CHECK(both.tangent.y, 4);
  Vector seed = {1, 1, 1};
  CHECK(__enzyme_autodiff(powers, &seed, 2.0), 17);
}
