// Small structs whose floats share a register with an integer.
#include <llgrad.h>

#include "check.h"

typedef struct { float weight; int count; } Low;
typedef struct { int count; float weight; int offset; } High;
typedef struct { double scale; float weight; int count; } Second;
typedef struct { int is_real; union { int whole; float real; }; } Number;
typedef struct { int rows, columns; } Shape;

double __enzyme_autodiff(void *, ...);

__attribute__((noinline)) static float by_address(const Low *t) { return t->weight * t->weight * t->count; }
static float low(Low t) { return by_address(&t) + t.weight; }
static float high(High t, float x) { return t.weight * t.count * x + t.offset; }
static double second(Second t) { return t.scale * t.weight * t.count; }
static float square(Number n) { return n.is_real ? n.real * n.real : n.whole * n.whole; }
static double area(Shape shape, double x) { return shape.rows * shape.columns * x; }

int main(void) {
  Low d_low = {9, 9};
  llgrad_reverse(low, LLGRAD_ACTIVE(((Low){3, 4}), &d_low));
  CHECK(d_low.weight, 25);
  CHECK(d_low.count, 0);

  High d_high;
  float dx;
  llgrad_reverse(high, LLGRAD_ACTIVE(((High){2, 3, 4}), &d_high), LLGRAD_ACTIVE(5.0f, &dx));
  CHECK(d_high.weight, 10);
  CHECK(dx, 6);

  Second d_second;
  llgrad_reverse(second, LLGRAD_ACTIVE(((Second){2, 3, 4}), &d_second));
  CHECK(d_second.scale, 12);
  CHECK(d_second.weight, 8);

  Number d_number;
  llgrad_reverse(square, LLGRAD_ACTIVE(((Number){1, .real = 3}), &d_number));
  CHECK(d_number.real, 6);
  llgrad_reverse(square, LLGRAD_ACTIVE(((Number){0, .whole = 3}), &d_number));
  CHECK(d_number.real, 0);

  float tangent;
  llgrad_forward(low, LLGRAD_DUP(((Low){3, 4}), ((Low){1, 0})), LLGRAD_TANGENT(&tangent));
  CHECK(tangent, 25);

  // A struct of integers needs no marker.
  CHECK(__enzyme_autodiff(area, (Shape){2, 3}, 1.0), 6);
}
