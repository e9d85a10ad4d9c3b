// LU of dynamic size, with partial pivoting (large enough to be blocked) and with full pivoting.
#include <Eigen/Dense>

extern "C" double f(const double *x, long n) {
  const long size = 4 * n;
  Eigen::MatrixXd a(size, size);
  for (long i = 0; i < size; i++)
    for (long j = 0; j < size; j++) a(i, j) = std::sin(x[(i + 2 * j) % n] + i * j) + (j == (i + 5) % size ? 9 : 0);
  const Eigen::VectorXd b = Eigen::Map<const Eigen::VectorXd>(x, n).replicate(4, 1);

  const Eigen::PartialPivLU<Eigen::MatrixXd> partial(a);
  const Eigen::FullPivLU<Eigen::MatrixXd> full(a + a.transpose() / 4);
  return partial.solve(b).squaredNorm() + std::log(std::abs(partial.determinant())) + partial.inverse().trace() +
         b.dot(full.solve(b));
}
