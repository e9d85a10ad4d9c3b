// error: may have a float that shares a register with an integer
float __enzyme_autodiff(void *, ...);

// Its twelve bytes reach the stack through a temporary of sixteen.
typedef struct { int count; float weight; int offset; } Term;
float total(Term term, float x) { return term.weight * term.count * x + term.offset; }

int main(void) { __enzyme_autodiff(total, (Term){2, 3, 4}, 1.0); }
