// error: may have a float that shares a register with an integer
float __enzyme_autodiff(void *, ...);

// LLVM's type for the union names only the integer.
typedef struct { int is_real; union { int whole; float real; }; } Number;
float twice(Number n) { return n.is_real ? 2 * n.real : 2 * n.whole; }

int main(void) { __enzyme_autodiff(twice, (Number){1, .real = 3}); }
