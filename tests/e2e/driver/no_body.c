// A refusal quotes the source, although the build has no -g.
// error: cannot differentiate `mystery`
// error: no_body.c:10:40
// error: return 2 * mystery(x);
// error: help: build the file that defines it

double __enzyme_autodiff(void *, ...);
double mystery(double);

static double f(double x) { return 2 * mystery(x); }

int main(void) { return __enzyme_autodiff((void *)f, 1.0) != 0; }
