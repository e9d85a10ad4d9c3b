// error: wrap each argument in llgrad::constant(x)
#include <llgrad.hpp>

int main() {
  llgrad::reverse([](double x) { return x * x; }, 3.0);
}
