// error: parameter 2 of `total` may have a float that shares a register with an integer
extern int enzyme_const;
float __enzyme_autodiff(void *, ...);

typedef struct { float x, y; } Point;
typedef struct { float weight; int count; } Term;
float total(Point p, Term term) { return p.x * p.y * term.weight * term.count; }

// The marker covers the first struct alone.
int main(void) { __enzyme_autodiff(total, enzyme_const, (Point){1, 2}, (Term){3, 4}); }
