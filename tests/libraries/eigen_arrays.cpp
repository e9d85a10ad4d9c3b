// Element-wise functions, selection, broadcasting and reductions, in Eigen's own vector code.
#include <Eigen/Core>

extern "C" double f(const double *x, long n) {
  const Eigen::Map<const Eigen::ArrayXd> p(x, n);
  const Eigen::ArrayXXd grid = p.matrix() * Eigen::RowVectorXd::LinSpaced(n + 1, 0.3, 1.2);
  const Eigen::ArrayXXd positive = grid.square() + 0.5;

  Eigen::ArrayXXd mixed = grid.exp() * positive.log() + grid.sin() * grid.cos() + grid.tanh() / positive.sqrt();
  mixed += positive.pow(x[0]) + positive.log1p() * positive.rsqrt() + grid.logistic() + grid.atan();
  mixed += (grid > 0).select(grid.cube(), grid.abs()) + grid.max(0.04).min(1.9);
  mixed.rowwise() -= mixed.colwise().maxCoeff();
  const Eigen::ArrayXd log_sums = mixed.exp().colwise().sum().log().transpose();
  return log_sums.sum() + (mixed.colwise() * p).mean() + grid.matrix().stableNorm() + positive.col(0).prod();
}
