// The likelihood of a Gaussian process by LLT (large enough to be blocked), and a prediction by LDLT.
#include <Eigen/Dense>

extern "C" double f(const double *x, long n) {
  const long size = 6 * n;
  const Eigen::VectorXd times = Eigen::VectorXd::LinSpaced(size, 0, 8);
  const Eigen::VectorXd residual = times.array().sin() - x[2] - x[5] * times.array() / 8;
  Eigen::MatrixXd kernel(size, size);
  for (long i = 0; i < size; i++)
    for (long j = 0; j < size; j++) kernel(i, j) = x[3] * std::exp(-std::pow((times[i] - times[j]) / x[1], 2));
  kernel.diagonal().array() += x[4] + x[0] * times.array() / 8;

  const Eigen::LLT<Eigen::MatrixXd> llt(kernel);
  if (llt.info() != Eigen::Success) return INFINITY;
  const double log_determinant = 2 * llt.matrixLLT().diagonal().array().log().sum();
  const double prediction = times.dot(kernel.ldlt().solve(residual));
  return 0.5 * (llt.matrixL().solve(residual).squaredNorm() + log_determinant) + prediction;
}
