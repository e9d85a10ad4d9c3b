// stops: an exception was caught inside the function
#include <llgrad.hpp>

static double checked(double x) {
  if (x < 0) throw std::domain_error("negative");
  return x * x * x;
}

static double recovers(double x) {
  try {
    return checked(x);
  } catch (const std::domain_error &) {
    return x * x;
  }
}

int main() { return llgrad::gradient(recovers, -2.0) != -4; }
