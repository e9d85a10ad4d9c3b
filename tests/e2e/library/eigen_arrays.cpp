// Eigen computes these functions itself, with masks and exponents, in the widest vectors there are.
// flags: -I/usr/include/eigen3 -march=native
#include "rows.hpp"

#include <Eigen/Core>

template <class T> static double arrays(int row, const double *x) {
  Eigen::Array<T, 16, 1> a, weights;
  for (int k = 0; k < 16; k++) a[k] = x[k % 4] * (1 + k / 4 * 0.11), weights[k] = 0.1 * (k + 1);
  auto total = [&](const auto &terms) { return (terms.eval() * weights).sum(); };
  ROW(total(a.abs().sqrt())) ROW(total(a.abs().rsqrt())) ROW(total(a.exp())) ROW(total(a.abs().log()))
  ROW(total(a.tanh())) ROW(total(a.sin())) ROW(total(a.cos())) ROW(total(a.abs().pow(a)))
  ROW(total((a > 0).select(a * a, a.max(T(-0.45))))) ROW(total(a.logistic())) ROW(total(a.abs().log1p() + a.expm1()))
  ROW(total(a.floor() * a.inverse() + a.round()))
  return END;
}

int main() {
  for (const Vector &x : {Vector{0.7, 1.3, -0.4, 2.1}, Vector{1.001, -3.1, 0.02, 0.51}}) {
    check_rows<arrays<double>>("doubles", x);
    check_rows<arrays<float>, arrays<double>>("floats", x, 1e-3);
  }
}
