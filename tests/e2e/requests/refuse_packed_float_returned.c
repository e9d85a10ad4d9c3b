// error: may have a float that shares a register with an integer
extern int enzyme_out;

typedef struct { double scale; float weight; int count; } Term;
double __enzyme_autodiff(void *, ...);
double total(Term term) { return term.scale * term.weight * term.count; }

int main(void) { __enzyme_autodiff(total, enzyme_out, (Term){2, 3, 4}); }
