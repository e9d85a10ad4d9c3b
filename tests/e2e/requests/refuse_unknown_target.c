// error: cannot tell at compile time which function to differentiate
double __enzyme_autodiff(void *, ...);

double (*chosen)(double);

int main(void) { __enzyme_autodiff(chosen, 3.0); }
