// error: both float, or both double
#include <llgrad.hpp>

int main() {
  std::vector<double> x(2);
  std::vector<float> g;
  llgrad::gradient([](auto p) { return p[0]; }, x, g);
}
