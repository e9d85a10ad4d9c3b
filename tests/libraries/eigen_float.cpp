// Single precision: a layer of a network, its softmax, a Cholesky solve and a rigid transform.
// precision: single
#include <Eigen/Dense>

extern "C" double f(const double *x, long n) {
  const Eigen::VectorXf p = Eigen::Map<const Eigen::VectorXd>(x, n).cast<float>();
  const long size = 4 * n;
  const Eigen::MatrixXf weights =
      Eigen::MatrixXf::NullaryExpr(size, size, [&](long i, long j) { return p[(i + 2 * j) % n] / (2 + i + j); });
  const Eigen::MatrixXf inputs = Eigen::VectorXf::LinSpaced(size, -1, 1) * p.replicate(3, 1).transpose();

  const Eigen::ArrayXXf hidden = (weights * inputs).array().tanh() + (0.5f * inputs.array()).sin();
  const float loss = hidden.exp().colwise().sum().log().mean() + (1 + hidden.square()).sqrt().mean();

  const Eigen::MatrixXf spd = weights * weights.transpose() + Eigen::MatrixXf::Identity(size, size);
  const float quadratic = spd.llt().solve(inputs.col(0)).norm();

  const Eigen::Affine3f pose = Eigen::Translation3f(p.head<3>()) * Eigen::AngleAxisf(p[3], p.tail<3>().normalized());
  return loss + quadratic + (pose.matrix().inverse() * p.head<4>()).sum();
}
