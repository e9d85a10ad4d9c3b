// error: the request lacks the shadow of parameter 1 of `first`
void __enzyme_autodiff(void *, ...);

double first(double *x) { return *x; }

int main(void) {
  double x = 1;
  __enzyme_autodiff(first, &x);
}
