// Only the last product has a tangent: nothing is spent on the derivative of `k`.
// mode: forward
// activity: dup,const
// at: 1.5 0.7
// count: 1 scale
// count: 0 cos
#include <math.h>

double f(double x, double k) { return x * (sin(k) * exp(k) / k); }
