// Floats and pointers that travel in other types, whole or in pieces.
#include "core.hpp"

#include <cstdint>
#include <cstring>
#include <variant>

#define BITS(type, value) __builtin_bit_cast(type, value)

static volatile int three = 3;

static double in_pointers(const Vector &x) {
  void *data[3];
  for (int i = 0; i < three; i++) data[i] = i % 2 ? BITS(void *, x[i] * x[0]) : (void *)&x[i];
  double product = 1;
  for (int i = 0; i < three; i++) product *= i % 2 ? sin(BITS(double, data[i])) : *(double *)data[i];
  return product;
}

static double compressed_pointers(const Vector &x) {
  struct {
    uint64_t flag : 3, address : 61;
  } handles[3];
  for (int i = 0; i < three; i++) handles[i] = {uint64_t(i), uintptr_t(&x[i]) >> 3};
  double product = 1;
  for (int i = 0; i < three; i++) product *= *(double *)(uintptr_t(handles[i].address) << 3) + handles[i].flag;
  return product;
}

static double other_byte_order(const Vector &x) {
  uint64_t wire[3];
  for (int i = 0; i < three; i++) wire[i] = __builtin_bswap64(BITS(uint64_t, x[i] * x[0]));
  return BITS(double, __builtin_bswap64(wire[three - 1])) * BITS(double, __builtin_bswap64(wire[three - 2]));
}

static void swap_bytes(void *a, void *b, size_t size) {
  for (char *p = (char *)a, *q = (char *)b; size--; p++, q++) std::swap(*p, *q);
}

// The floats are sorted byte by byte, kept in a workspace of doubles, and split into halves.
static double in_pieces(const double *x) {
  struct Pair {
    float first, second;
  } pairs[3];
  for (int i = 0; i < three; i++) pairs[i] = {float(x[i]), float(x[i] * x[i])};
  for (int i = 0; i < three; i++)
    for (int j = 0; j < i; j++)
      if (pairs[i].first < pairs[j].first) swap_bytes(pairs + i, pairs + j, sizeof *pairs);
  double workspace[3], sum = 0;
  memcpy(workspace, pairs, three * sizeof *pairs);
  uint16_t high[3], low[3];
  for (int i = 0; i < three; i++) {
    Pair pair = BITS(Pair, workspace[i]);
    high[i] = BITS(uint32_t, pair.second) >> 16, low[i] = BITS(uint32_t, pair.second);
    sum += pair.first * 1.37;
  }
  for (int i = 0; i < three; i++) sum += BITS(float, uint32_t(high[i]) << 16 | low[i]) * (i + 1.37);
  return sum;
}

// Only the request says that these are floats.
static void repeat(const float *in, float *out, int count) {
  memcpy(out, in, count * sizeof *in);
  memcpy(out + count, in, count * sizeof *in);
}

using Number = std::variant<float, double, int>;

static double product(const std::vector<Number> &numbers) {
  double product = 1;
  for (Number number : numbers) product *= std::visit([](auto value) { return double(value); }, number);
  return product;
}

struct Slot {
  int is_number;
  union Either {
    const double *pointer;
    double number;
  } as;
};

static __attribute__((noinline)) double value_of(Slot slot) { return slot.is_number ? slot.as.number : *slot.as.pointer; }
static double slots_product(const Slot *slots) { return value_of(slots[three - 3]) * value_of(slots[three - 2]); }
static double square(Slot::Either either) { return either.number * either.number; }

static void check_unions() {
  double target = 2, d_target = 0, tangent;
  Slot slots[] = {{0, {&target}}, {1, {.number = 3}}}, d_slots[] = {{0, {&d_target}}, {1, {.number = 0}}};
  for (int calls : {1, 2}) {
    llgrad_reverse(slots_product, LLGRAD_DUP(slots, d_slots));
    CHECK(d_target, 3 * calls), CHECK(d_slots[1].as.number, 2 * calls);
  }
  llgrad_forward(slots_product, LLGRAD_DUP(slots, d_slots), LLGRAD_TANGENT(&tangent));
  CHECK(tangent, 6 * 3 + 2 * 4);
  llgrad_forward(square, LLGRAD_DUP(slots[1].as, d_slots[1].as), LLGRAD_TANGENT(&tangent));
  CHECK(tangent, 2 * 3 * 4);
}

int main() {
  check_unions();
  CHECK_GRADIENT(in_pointers, {0.7, 1.3, -0.4});
  CHECK_GRADIENT(compressed_pointers, {0.7, 1.3, -0.4});
  CHECK_GRADIENT(other_byte_order, {0.7, 1.3, -0.4});

  double x[] = {0.7, 1.3, -0.4}, dx[3] = {}, ranks[] = {1, 2, 0};
  llgrad_reverse(in_pieces, LLGRAD_DUP(x, dx));
  for (int i = 0; i < 3; i++) CHECK(dx[i], 1.37 + 2 * x[i] * (ranks[i] + 1.37));

  float in[] = {1, 2}, d_in[2] = {}, out[4], d_out[] = {1, 2, 3, 4};
  llgrad_reverse(repeat, LLGRAD_DUP(in, d_in), LLGRAD_DUP(out, d_out), LLGRAD_CONST(three - 1));
  CHECK(d_in[0], 4), CHECK(d_in[1], 6);

  std::vector<Number> numbers{2.f, 3., 4}, d_numbers{0.f, 0., 0};
  for (int calls : {1, 2}) {
    llgrad::reverse(product, llgrad::duplicated(numbers, d_numbers));
    CHECK(std::get<0>(d_numbers[0]), 12 * calls), CHECK(std::get<1>(d_numbers[1]), 8 * calls);
  }
}
