// Checks a derivative against central differences. It may come from another build, by way of a
// file, so that a derivative in float is checked in double.
#pragma once

#include "random.h"
#include "timing.h"

#include <list>

namespace bench {

// In a file these are all doubles, in this order.
struct Derivative {
  Kind kind;
  double result; // The tangent in forward mode, or the value if that was asked for.
  std::vector<double> gradient;

  void write(const char *path) const {
    std::FILE *file = std::fopen(path, "wb");
    if (!file)
      fail("cannot create the derivative's file");
    double head[] = {double(kind), result};
    std::fwrite(head, sizeof head, 1, file);
    std::fwrite(gradient.data(), sizeof(double), gradient.size(), file);
    if (std::ferror(file) || std::fclose(file))
      fail("cannot write the derivative's file");
  }

  static Derivative read(const char *path, size_t inputs) {
    std::FILE *file = std::fopen(path, "rb");
    double head[2];
    if (!file || std::fread(head, sizeof head, 1, file) != 1)
      fail("cannot read the derivative's file");
    Kind kind = Kind(int(head[0]));
    std::vector<double> gradient(kind == Kind::forward ? 0 : inputs);
    size_t found = std::fread(gradient.data(), sizeof(double), gradient.size(), file);
    if (found != gradient.size() || std::fgetc(file) != EOF)
      fail("the derivative's file is for another program or size");
    std::fclose(file);
    return {kind, head[1], gradient};
  }
};

// Puts the same random direction in the shadows in every build.
inline void set_direction(std::list<Parameter> &parameters) {
  Random random(2);
  for (Parameter &p : parameters)
    for (Real &entry : p.shadow)
      entry = random.uniform(-1, 1);
}

struct Checker {
  std::list<Parameter> &parameters;
  const Action &function;
  double good_enough;

  // The worst relative error. It is 1 for a derivative that is zero or not finite.
  double error(const Derivative &derivative) const {
    set_direction(parameters);
    if (derivative.kind == Kind::forward)
      return slope_error(parameters.begin(), parameters.end(), derivative.result,
                         std::fabs(derivative.result));
    double worst = 0;
    if (derivative.kind == Kind::value)
      worst = std::fmin(1, std::fabs(derivative.result / double(function()) - 1));
    const double *entry = derivative.gradient.data();
    for (auto p = parameters.begin(); p != parameters.end(); ++p) {
      double slope = 0, squares = 0;
      for (Real direction : p->shadow) {
        slope += *entry * double(direction);
        squares += *entry * *entry;
        entry++;
      }
      worst = std::max(worst, slope_error(p, std::next(p), slope, std::sqrt(squares)));
    }
    return worst;
  }

private:
  using Iterator = std::list<Parameter>::iterator;

  // Along the direction of these parameters, at the best of several steps.
  double slope_error(Iterator first, Iterator last, double slope, double scale) const {
    double error = 1;
    for (double step = 1e-4; step > 1e-9 && error > good_enough; step /= 30) {
      double difference = (at(first, last, step) - at(first, last, -step)) / (2 * step);
      error = std::fmin(error, std::fabs(difference - slope) / scale);
    }
    return error;
  }

  double at(Iterator p, Iterator last, double step) const {
    if (p == last)
      return double(function());
    const Vector origin = p->value;
    for (size_t i = 0; i < origin.size(); i++)
      p->value[i] += Real(step) * p->shadow[i];
    double value = at(std::next(p), last, step);
    p->value = origin;
    return value;
  }
};

} // namespace bench
