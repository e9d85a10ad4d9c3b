// error: does not support the marker `enzyme_width`
extern int enzyme_width;
double __enzyme_fwddiff(void *, ...);

double square(double x) { return x * x; }

int main(void) { __enzyme_fwddiff(square, enzyme_width, 2, 3.0, 1.0, 2.0); }
