// Outside loops, what the reverse sweep needs stays in the frame.
// activity: active,active
// at: 1.5 0.7
// tape: none
#include <math.h>

double f(double x, double y) { return x > y ? exp(x * y) : sin(y); }
