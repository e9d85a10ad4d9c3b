// Memory in which the analysis cannot tell floats, doubles and pointers apart.
#include "core.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

static volatile int three = 3;

// Differences are too rough where there are floats, so this takes the gradient at one point.
#define CHECK_EXACTLY(f, ...)                                               \
  do {                                                                      \
    Vector x{1.5, 2.25, 0.5}, want{__VA_ARGS__};                            \
    Vector gradient = llgrad::gradient(f, x);                               \
    for (size_t i = 0; i < 3; i++) {                                        \
      Vector direction(3);                                                  \
      direction[i] = 1;                                                     \
      auto [value, tangent] = llgrad::jvp(f, x, direction);                 \
      CHECK(value, f(x)), CHECK(tangent, want[i]), CHECK(gradient[i], want[i]); \
    }                                                                       \
  } while (0)

struct Particle {
  double position[3];
  float mass;
  int id;
  const double *field;
  float weights[3];
};

// An index that only run time knows makes one cell of each struct. Both copies are read.
static double smeared_copies(const Vector &x) {
  double local = x[0] * x[1];
  Particle first[3], second[3];
  for (int i = 0; i < three; i++) {
    for (int k = 0; k < three; k++) first[i].position[k] = x[k] * i, first[i].weights[k] = x[i];
    first[i].mass = x[2], first[i].id = i, first[i].field = i ? &x[i] : &local;
  }
  memcpy(second, first, sizeof first);
  memmove(second + 1, second, 2 * sizeof *second);
  double sum = 0;
  for (Particle *array : {first, second})
    for (int i = 0; i < three; i++) sum += array[i].position[i] * array[i].mass + array[i].weights[i] * *array[i].field;
  return sum;
}

// Every kind of data comes from one buffer.
static double arena(const Vector &x) {
  alignas(8) static thread_local char buffer[256];
  struct Node {
    Node *next;
    double wide;
    float narrow;
  } *head = nullptr;
  size_t used = 0;
  for (int i = 0; i < three; i++, used += sizeof(Node) + 8 * i) head = new (buffer + used) Node{head, x[i] * x[0], float(x[i])};
  double sum = 0;
  for (Node *node = head; node; node = node->next) {
    Node copy;
    memcpy(&copy, node, three * 8);
    sum += copy.wide * node->narrow + node->wide * copy.narrow;
  }
  return sum;
}

// Each word holds both neighbours of a node, or either a double or a tagged address.
static double shared_words(const Vector &x) {
  struct Node {
    uintptr_t both;
    double value;
  };
  std::vector<Node> nodes(three);
  auto address = [&](int i) { return i < 0 || i == three ? 0 : uintptr_t(&nodes[i]); };
  for (int i = 0; i < three; i++) nodes[i] = {address(i - 1) ^ address(i + 1), x[i] * x[(i + 1) % 3]};
  double sum = 0;
  for (Node *last = nullptr, *node = &nodes[0]; node; last = std::exchange(node, (Node *)(node->both ^ uintptr_t(last))))
    sum = sum / 2 + node->value;

  const uint64_t tag = 0xfffc000000000000;
  std::vector<uint64_t> words(three);
  for (int i = 0; i < three; i++) words[i] = i % 2 ? __builtin_bit_cast(uint64_t, x[i] * sum) : tag + address(i);
  for (uint64_t word : words) sum += word >= tag ? ((Node *)(word - tag))->value : sin(__builtin_bit_cast(double, word));
  return sum;
}

// The hash of an active float lies beside floats, but is never read as one.
static double hashed(const Vector &x) {
  union Slot {
    uint64_t hash;
    double value;
  } slots[6];
  for (int i = 0; i < 2 * three; i++) {
    if (i % 2) slots[i].value = x[i / 2] * x[0];
    else slots[i].hash = __builtin_bit_cast(uint64_t, x[i / 2]) * 0x9e3779b97f4a7c15;
  }
  double sum = 0;
  for (int i = 0; i < 2 * three; i++) sum += i % 2 ? slots[i].value : slots[i].hash != 0;
  return sum;
}

// A double is moved in and out of cells that also hold a pointer, under two derivatives.
static double beside_pointer(const Vector &x) {
  struct {
    const double *source;
    double values[3];
  } first, second;
  const double source[] = {x[0], x[1], x[2]};
  first.source = source;
  for (int i = 0; i < three; i++) first.values[i] = x[i] * x[0];
  memcpy(&second, &first, sizeof first);
  for (int i = 0; i < three; i++) second.values[i] = i == three - 2 ? second.values[i] * x[1] : first.values[three - 1 - i];
  return second.values[three - 1] * second.values[three - 2] * second.values[three - 3] * second.source[three - 1];
}

// The caller's own structs are sorted and copied as bytes.
struct Sample {
  double key;
  float mass;
  int id;
  double *scale;
};

static double sort_and_rotate(std::vector<Sample> &in, std::vector<Sample> &out) {
  std::sort(in.begin(), in.end(), [](auto &a, auto &b) { return a.key < b.key; });
  std::copy(in.begin(), in.end(), out.begin());
  std::rotate(out.begin(), out.begin() + 1, out.end());
  double sum = 0;
  for (size_t i = 0; i < in.size(); i++) sum += (i + 1) * in[i].key * out[i].mass * *out[i].scale + in[i].mass;
  return sum;
}

static void check_callers_structs() {
  double scale[] = {2, 3, 4}, d_scale[3] = {};
  std::vector<Sample> in{{3, 1, 0, scale}, {1, 2, 1, scale + 1}, {2, 5, 2, scale + 2}}, out(3);
  std::vector<Sample> d_in{{0, 0, 0, d_scale}, {0, 0, 0, d_scale + 1}, {0, 0, 0, d_scale + 2}}, d_out(3);
  llgrad::reverse(sort_and_rotate, llgrad::duplicated(in, d_in), llgrad::duplicated(out, d_out));
  const double want[][3] = {{18, 9, 4}, {20, 28, 18}, {4, 5, 5}};
  for (int i = 0; i < 3; i++) CHECK(d_in[i].key, want[i][0]), CHECK(d_in[i].mass, want[i][1]), CHECK(d_scale[i], want[i][2]);
}

// The adjoints of the floats are added over the whole array, and must leave those of the doubles.
static double sorted_records(const Vector &x) {
  struct Record {
    int id;
    float weight;
    double key;
  } records[8];
  int n = three;
  for (int i = 0; i < n; i++) records[i] = {i, float(x[2]), x[0] * x[i]};
  qsort(records, n, sizeof *records, [](const void *a, const void *b) {
    return static_cast<const Record *>(a)->key < static_cast<const Record *>(b)->key ? -1 : 1;
  });
  double sum = 0;
  for (int i = 0; i < n; i++) sum += records[i].id * records[i].key * cos(x[1]) + 1e-6 * records[i].weight;
  return sum;
}

int main() {
  CHECK_EXACTLY(smeared_copies, 20.25, 16.25, 6.25);
  CHECK_EXACTLY(arena, 24.125, 13.5, 3);
  CHECK_HESSIAN(shared_words, {0.7, 1.3, -0.4});
  CHECK_GRADIENT(hashed, {0.7, 1.3, -0.4});
  CHECK_HESSIAN(beside_pointer, {0.7, 1.3, -0.4});
  CHECK_HESSIAN(sorted_records, {0.7, 1.3, -0.4});
  check_callers_structs();
}
