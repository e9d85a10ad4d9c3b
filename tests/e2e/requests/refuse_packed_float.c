// error: has a float that shares a register with an integer
#include <llgrad.h>

typedef struct { double scale; float weight; int count; } Term;
double total(Term term) { return term.scale * term.weight * term.count; }

int main(void) {
  Term term = {2, 3, 4}, adjoint;
  llgrad_reverse(total, LLGRAD_ACTIVE(term, &adjoint));
}
