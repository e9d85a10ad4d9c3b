// Trees and lists, whose nodes the C++ library relinks in functions that have no body here.
#include "core.hpp"

#include <list>
#include <map>

static double tree(const Vector &x) {
  std::map<int, double> map;
  unsigned random = 1;
  double sum = 0;
  for (int i = 0; i < 100; i++) {
    random = random * 1664525 + 1013904223;
    int key = random >> 26;
    if ((random >> 10) % 3) {
      map[key] += sin(x[0] * i / 100);
    } else if (auto found = map.lower_bound(key); found != map.end()) {
      sum += found->second * x[1];
      map.erase(found);
    }
  }
  for (auto entry = map.rbegin(); entry != map.rend(); ++entry) sum = 0.9 * sum + entry->second;
  for (auto copy = map; !copy.empty(); copy.erase(copy.begin())) sum = 0.9 * sum + copy.begin()->second;
  return sum;
}

static double list(const Vector &x) {
  std::list<double> a, b;
  for (int i = 0; i < 12; i++) (i % 3 ? a : b).push_back(sin(x[0] * i + x[1]));
  a.sort(), b.sort();
  a.merge(b);
  a.reverse();
  a.remove_if([](double value) { return value > 0.8; });
  a.swap(b);
  a.splice(a.begin(), b);
  a.erase(std::next(a.begin()));
  double sum = 0;
  for (double value : a) sum = 0.9 * sum + value * value;
  return sum;
}

int main() {
  CHECK_GRADIENT(tree, {1.3, 0.4});
  CHECK_GRADIENT(list, {1.3, 0.4});
}
