#include "flight.h"

#include <cmath>

double range(double speed, double angle) {
  const double gravity = 9.81;
  double time = 2 * speed * std::sin(angle) / gravity;
  return speed * std::cos(angle) * time;
}
