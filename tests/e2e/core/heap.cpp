// Heap memory that is freed, moved, swapped and overwritten before the reverse sweep needs it.
#include "core.hpp"

#include <memory>
#include <string.h>

static double scratch_per_iteration(const Vector &x) {
  double y = 1;
  for (size_t n = 1; n <= x.size(); n++) {
    double *t = (double *)malloc(n * sizeof *t);
    for (size_t i = 0; i < n; i++) t[i] = sin(y * x[i]);
    for (size_t i = 0; i < n; i++) y += t[i] * t[n - 1 - i];
    free(t);
  }
  return y;
}

static double reallocated(const Vector &x) {
  double *t = (double *)calloc(1, sizeof *t);
  for (size_t i = 0; i < x.size(); i++) {
    t = (double *)realloc(t, 100 * (i + 2) * sizeof *t);
    t[i + 1] = cos(t[i] + t[i / 2]) * x[i];
  }
  double y = t[x.size()];
  free(t);
  return y;
}

static double linked(const Vector &x) {
  struct Node {
    double value;
    std::unique_ptr<Node> next;
  };
  std::unique_ptr<Node> head;
  for (double a : x) head.reset(new Node{head ? a * head->value + 1 : a, std::move(head)});
  double y = 1;
  for (; head; head = std::move(head->next)) y *= head->value;
  return y;
}

static double swapped_in_time(const Vector &x) {
  Vector u = x, next(x.size());
  for (size_t step = 0; step < 2 * x.size() + 1; step++) {
    for (size_t i = 1; i + 1 < u.size(); i++) next[i] = u[i] + 0.1 * u[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
    std::swap(u, next);
  }
  return u[1] * u[2] + next[3];
}

static double in_place(const Vector &x) {
  Vector u = x;
  for (size_t pass = 0; pass < u.size(); pass++) {
    for (size_t i = 1; i < u.size(); i++) u[i] = sin(u[i] * u[i - 1]) + u[i];
    memmove(&u[0], &u[1], (u.size() - 1) * sizeof u[0]);
    u.back() *= 0.5 * u[pass];
  }
  return u[0] + u.back();
}

int main() {
  Vector x{0.7, 1.3, -0.4, 0.9, 0.25};
  CHECK_GRADIENT(scratch_per_iteration, x);
  CHECK_GRADIENT(reallocated, x);
  CHECK_GRADIENT(linked, x);
  CHECK_GRADIENT(swapped_in_time, x);
  CHECK_GRADIENT(in_place, x);
}
