// An LSTM with dense weights that predicts the next item of a sequence: state updated in place.
#include "harness.h"

static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// y += matrix * x
static void add_product(int rows, int columns, const double *matrix, const double *x, double *y) {
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < columns; j++)
      sum += matrix[i * columns + j] * x[j];
    y[i] += sum;
  }
}

static double loss(int steps, int features, int units, const double *sequence,
                   const double *input_weights, const double *state_weights, const double *bias,
                   const double *readout) {
  Vector hidden(units), cell(units), gates(4 * units), error(features);
  double total = 0;
  for (int t = 0; t < steps; t++) {
    std::copy(bias, bias + 4 * units, gates.begin());
    add_product(4 * units, features, input_weights, &sequence[t * features], gates.data());
    add_product(4 * units, units, state_weights, hidden.data(), gates.data());
    for (int i = 0; i < units; i++) {
      double input = sigmoid(gates[i]);
      double forget = sigmoid(gates[units + i]);
      double output = sigmoid(gates[2 * units + i]);
      cell[i] = forget * cell[i] + input * std::tanh(gates[3 * units + i]);
      hidden[i] = output * std::tanh(cell[i]);
    }

    for (int i = 0; i < features; i++)
      error[i] = -sequence[(t + 1) * features + i];
    add_product(features, units, readout, hidden.data(), error.data());
    for (double e : error)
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
  return harness.run(
      [&] {
        return loss(steps, features, units, sequence.data(), input_weights.value.data(),
                    state_weights.value.data(), bias.value.data(), readout.value.data());
      },
      [&] {
        __enzyme_autodiff((void *)loss, enzyme_const, steps, enzyme_const, features, enzyme_const,
                          units, enzyme_const, sequence.data(), enzyme_dup,
                          input_weights.value.data(), input_weights.gradient.data(), enzyme_dup,
                          state_weights.value.data(), state_weights.gradient.data(), enzyme_dup,
                          bias.value.data(), bias.gradient.data(), enzyme_dup, readout.value.data(),
                          readout.gradient.data());
      });
}
