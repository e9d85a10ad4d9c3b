// The flags of a build file that was written for Enzyme.
// flags: -flto -fuse-ld=lld -Wl,--load-pass-plugin=/none/LLDEnzyme-19.so,--gc-sections
// flags: -fpass-plugin=/none/ClangEnzyme-19.so -Xclang -load -Xclang /none/ClangEnzyme-19.so
// flags: -mllvm -enzyme-loose-types -Wl,-mllvm,-enzyme-inline=1 -Wl,-mllvm -Wl,-enzyme-print=0

#include <cassert>

double __enzyme_autodiff(void *, ...);

static double cube(double x) { return x * x * x; }

int main() { assert(__enzyme_autodiff((void *)cube, 2.0) == 12); }
