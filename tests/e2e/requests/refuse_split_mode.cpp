// error: does not support `__enzyme_augmentfwd`
void *__enzyme_augmentfwd(void *, ...);

double square(double x) { return x * x; }

int main() { __enzyme_augmentfwd((void *)square, 3.0); }
