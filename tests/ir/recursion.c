// Each call leaves its factors for its own reverse.
// activity: active,const
// at: 0.9 5
double f(double x, long depth) { return depth ? x * f(x + 1, depth - 1) : 1; }
