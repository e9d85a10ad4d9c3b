// Products large enough for the blocked kernels, whose panels lie on the stack or on the heap by size.
#include <Eigen/Core>

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static double products(const double *x, long n, long size) {
  const Eigen::MatrixXd a = Eigen::MatrixXd::NullaryExpr(
      size, size + 3, [&](long i, long j) { return std::sin(x[(i + j) % n] + i * j) / std::sqrt(size); });
  const RowMajor b = RowMajor::NullaryExpr(size + 3, size, [&](long i, long j) { return x[i * j % n] / (1 + i + j); });
  Eigen::MatrixXd c = a * b;
  c.noalias() += x[0] * a * a.transpose();
  const Eigen::VectorXd v = c * b.row(1).transpose();
  return c.squaredNorm() / size + v.dot(c.selfadjointView<Eigen::Lower>() * v) +
         (c.triangularView<Eigen::Upper>() * a).mean();
}

extern "C" double f(const double *x, long n) { return products(x, n, 5 * n + 1) + products(x, n, 25 * n); }
