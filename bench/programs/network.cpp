// The cross-entropy of a dense network over a batch: layers that return vectors, ReLU and a
// softmax.
#include "harness.h"

// A layer's weights are followed by its biases.
static Vector dense(const Real *layer, const Vector &x, int outputs) {
  int inputs = int(x.size());
  Vector y(outputs);
  for (int i = 0; i < outputs; i++) {
    Real sum = layer[outputs * inputs + i];
    for (int j = 0; j < inputs; j++)
      sum += layer[i * inputs + j] * x[j];
    y[i] = sum;
  }
  return y;
}

static Vector relu(Vector x) {
  for (Real &value : x)
    value = std::max(value, Real(0));
  return x;
}

static Real cross_entropy(const Vector &logits, int label) {
  Real largest = *std::max_element(logits.begin(), logits.end()), sum = 0;
  for (Real logit : logits)
    sum += std::exp(logit - largest);
  return largest + std::log(sum) - logits[label];
}

static Real loss(const std::vector<Vector> &images, const std::vector<int> &labels, int hidden,
                 int classes, const Real *first, const Real *second, const Real *last) {
  Real total = 0;
  for (size_t i = 0; i < images.size(); i++) {
    Vector a = relu(dense(first, images[i], hidden));
    Vector b = relu(dense(second, a, hidden));
    total += cross_entropy(dense(last, b, classes), labels[i]);
  }
  return total / images.size();
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int batch = harness.size(16, 256), pixels = harness.size(16, 784);
  int hidden = harness.size(16, 128), classes = harness.size(4, 10);
  auto layer = [&](int inputs, int outputs) -> bench::Parameter & {
    double scale = std::sqrt(6.0 / inputs);
    return harness.parameter((inputs + 1) * outputs, -scale, scale);
  };
  auto &first = layer(pixels, hidden), &second = layer(hidden, hidden);
  auto &last = layer(hidden, classes);
  std::vector<Vector> images;
  std::vector<int> labels;
  for (int i = 0; i < batch; i++) {
    images.push_back(harness.data(pixels, 0, 1));
    labels.push_back(harness.index(classes));
  }
  return harness.run<loss>(images, labels, hidden, classes, first, second, last);
}
