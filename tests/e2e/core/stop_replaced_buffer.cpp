// stops: reverse mode freed a buffer of the caller's
#include <llgrad.hpp>

struct Simulation {
  std::vector<double> u;
  double step() {
    u = std::vector<double>{u[0] * u[1], u[1] * u[1]};
    return u[0] + u[1];
  }
};

int main() {
  Simulation state{{2, 3}}, shadow{{0, 0}};
  llgrad::reverse(&Simulation::step, llgrad::duplicated(state, shadow));
}
