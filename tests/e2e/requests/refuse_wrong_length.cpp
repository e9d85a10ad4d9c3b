// error: a value and its derivative must have the same length
#include <llgrad.hpp>

int main() {
  std::array<double, 3> x{};
  std::array<double, 2> g;
  llgrad::gradient([](auto p) { return p[0]; }, x, g);
}
