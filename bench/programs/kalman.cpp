// The negative log-likelihood of a Kalman filter, by its dynamics and its noise: Eigen's matrices
// of fixed size, with their expression templates and their own SIMD code.
#include "harness.h"

#define EIGEN_NO_DEBUG // As in a release build.
#include <eigen3/Eigen/Dense>

constexpr int states = 6, sensors = 3;

template <int rows, int columns = 1> using Matrix = Eigen::Matrix<Real, rows, columns>;
template <int rows, int columns = 1> using View = Eigen::Map<const Matrix<rows, columns>>;

static Real negative_log_likelihood(int steps, const Real *readings, const Real *sensing,
                                    const Real *dynamics, const Real *process_variances,
                                    const Real *sensor_variances) {
  Matrix<sensors, states> H = View<sensors, states>(sensing);
  Matrix<states, states> F = View<states, states>(dynamics);
  Matrix<states, states> Q = View<states>(process_variances).asDiagonal();
  Matrix<sensors, sensors> R = View<sensors>(sensor_variances).asDiagonal();
  Matrix<states> x = Matrix<states>::Zero();
  Matrix<states, states> P = Matrix<states, states>::Identity();
  Real total = 0;
  for (int t = 0; t < steps; t++) {
    x = F * x;
    P = F * P * F.transpose() + Q;
    Matrix<sensors> innovation = View<sensors>(&readings[t * sensors]) - H * x;
    Matrix<sensors, sensors> S = H * P * H.transpose() + R, precision = S.inverse();
    Matrix<states, sensors> gain = P * H.transpose() * precision;
    x += gain * innovation;
    P -= gain * H * P;
    total += (innovation.dot(precision * innovation) + std::log(S.determinant())) / 2;
  }
  return total;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int steps = harness.size(50, 50'000);
  Vector readings = harness.data(steps * sensors, -2, 2);
  Vector sensing = harness.data(sensors * states, -1, 1);
  auto &dynamics = harness.parameter(states * states, -0.1, 0.1);
  auto &process_variances = harness.parameter(states, 0.05, 0.2);
  auto &sensor_variances = harness.parameter(sensors, 0.2, 0.5);
  for (int i = 0; i < states; i++)
    dynamics.value[i * states + i] += Real(0.7);
  return harness.run<negative_log_likelihood>(steps, readings, sensing, dynamics, process_variances,
                                              sensor_variances);
}
