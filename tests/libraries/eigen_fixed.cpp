// LU, Cholesky and QR of fixed-size matrices, each used to solve a system.
#include <Eigen/Dense>

using Matrix5d = Eigen::Matrix<double, 5, 5>;
using Vector5d = Eigen::Matrix<double, 5, 1>;

extern "C" double f(const double *x, long n) {
  Matrix5d a;
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 5; j++) a(i, j) = std::sin(x[(i + 2 * j) % n] + i * j) + (j == (i + 2) % 5 ? 3 : 0);
  const Vector5d b = Eigen::Map<const Vector5d>(x + 1);
  const Matrix5d normal = a.transpose() * a;

  Vector5d sum = a.partialPivLu().solve(b) + 2 * a.fullPivLu().solve(b);
  sum += 3 * normal.llt().solve(b) + 4 * normal.ldlt().solve(b);
  sum += 5 * a.householderQr().solve(b) + 6 * a.colPivHouseholderQr().solve(b);
  return sum.norm() + 0.01 * a.determinant();
}
