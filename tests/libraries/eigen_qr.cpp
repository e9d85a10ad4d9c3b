// Least squares by Householder QR of dynamic size, with and without column pivoting.
#include <Eigen/Dense>

extern "C" double f(const double *x, long n) {
  Eigen::MatrixXd design(3 * n, n + 1);
  Eigen::VectorXd observed(design.rows());
  for (long i = 0; i < design.rows(); i++) {
    observed[i] = x[i % n] * std::cos(0.3 * i);
    for (long j = 0; j < design.cols(); j++) design(i, j) = (1 + 0.2 * j) * std::cos(0.4 * i * j + x[(i + j) % n]);
  }

  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(design);
  const Eigen::MatrixXd q = qr.householderQ() * Eigen::MatrixXd::Identity(design.rows(), design.cols());
  const Eigen::VectorXd pivoted = design.colPivHouseholderQr().solve(observed);
  return qr.solve(observed).sum() + qr.matrixQR().diagonal().cwiseAbs().sum() + (q.transpose() * observed).norm() +
         (design * pivoted - observed).squaredNorm();
}
