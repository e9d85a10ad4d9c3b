// An LSTM with dense weights that predicts the next item of a sequence: state updated in place.
#include "harness.h"

static Real sigmoid(Real x) { return 1 / (1 + std::exp(-x)); }

// y += matrix * x
static void add_product(int rows, int columns, const Real *matrix, const Real *x, Real *y) {
  for (int i = 0; i < rows; i++) {
    Real sum = 0;
    for (int j = 0; j < columns; j++)
      sum += matrix[i * columns + j] * x[j];
    y[i] += sum;
  }
}

static Real loss(int steps, int features, int units, const Real *sequence,
                   const Real *input_weights, const Real *state_weights, const Real *bias,
                   const Real *readout) {
  Vector hidden(units), cell(units), gates(4 * units), error(features);
  Real total = 0;
  for (int t = 0; t < steps; t++) {
    std::copy(bias, bias + 4 * units, gates.begin());
    add_product(4 * units, features, input_weights, &sequence[t * features], gates.data());
    add_product(4 * units, units, state_weights, hidden.data(), gates.data());
    for (int i = 0; i < units; i++) {
      Real input = sigmoid(gates[i]);
      Real forget = sigmoid(gates[units + i]);
      Real output = sigmoid(gates[2 * units + i]);
      cell[i] = forget * cell[i] + input * std::tanh(gates[3 * units + i]);
      hidden[i] = output * std::tanh(cell[i]);
    }

    for (int i = 0; i < features; i++)
      error[i] = -sequence[(t + 1) * features + i];
    add_product(features, units, readout, hidden.data(), error.data());
    for (Real e : error)
      total += e * e;
  }
  return total / steps;
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int steps = harness.size(20, 400), features = harness.size(8, 32), units = harness.size(16, 128);
  double scale = 1 / std::sqrt(units);
  Vector sequence = harness.data((steps + 1) * features, -1, 1);
  auto &input_weights = harness.parameter(4 * units * features, -scale, scale);
  auto &state_weights = harness.parameter(4 * units * units, -scale, scale);
  auto &bias = harness.parameter(4 * units, -scale, scale);
  auto &readout = harness.parameter(features * units, -scale, scale);
  return harness.run<loss>(steps, features, units, sequence, input_weights, state_weights, bias,
                           readout);
}
