// error: the gradient would go to a copy
void __enzyme_autodiff(void *, ...);

typedef struct { double x, y, z; } Vector;
double box(Vector v) { return v.x * v.y * v.z; }

int main(void) {
  Vector v = {1, 2, 3}, dv = {0, 0, 0};
  __enzyme_autodiff(box, v, dv);
}
