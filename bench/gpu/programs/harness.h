// What the GPU workloads share: seeded arguments, and a command line.
//
//     PROGRAM check [SIZE]               compares both modes with the CPU twin
//     PROGRAM time|time-twin [SIZE]      prints the seconds of the primal and the gradient, as JSON
//     PROGRAM primal|gradient [SIZE]     one call, for a profiler or the emulator's counts
//     PROGRAM export [SIZE]              writes the arguments, for the peers
//
// SIZE is tiny, which is the default, small, medium or full.
#pragma once

#include "../../programs/harness/random.h"
#include "harness/export.h"
#include "harness/timing.h"

#include <algorithm>
#include <string>

// How many blocks cover `count` threads.
inline int blocks_for(int count, int block) { return (count + block - 1) / block; }

namespace bench {

class Harness : public Random {
public:
  Harness(int argc, char **argv) : Random(1), command(argc > 1 ? argv[1] : "") {
    const std::string sizes[] = {"tiny", "small", "medium", "full"};
    chosen = argc > 2 ? std::find(sizes, std::end(sizes), argv[2]) - sizes : 0;
    if (argc > 3 || chosen == std::size(sizes))
      fail(usage);
  }

  // Volatile, so that no compiler specialises a program on its size.
  int size(int tiny, int small, int medium, int full) const {
    volatile int sizes[] = {tiny, small, medium, full};
    return sizes[chosen];
  }

  template <class T> Array<T> input(const Vector &values) { return {active<T>(values)}; }
  template <class T> Array<T> input(int count, double low, double high) {
    return input<T>(data(count, low, high));
  }
  template <class T> Scalar<T> scalar(T value) { return {active<T>({value})}; }

  // These start as NaN, which exposes an element that nothing writes.
  template <class T> Array<T> scratch(int count) {
    return {{Role::scratch, Vector(count, NAN), {}}};
  }
  template <class T> Array<T> output(int count) {
    return {{Role::output, Vector(count, NAN), data(count, -1, 1)}};
  }

  // `function` launches kernels on device pointers, and `twin` does its work on the host. `adjoint`
  // is written by hand: it takes a shadow after each argument that has one, and acts as a request.
  template <auto function, auto twin, auto adjoint = nullptr, class... Args>
  int run(const Args &...arguments) {
    return dispatch([&] { return Instance::of<Side::gpu, function, adjoint>(arguments...); },
                    [&] { return Instance::of<Side::cpu, twin>(arguments...); },
                    [&] { (export_argument(arguments), ...); });
  }

private:
  static constexpr const char *usage =
      "usage: PROGRAM check|time|time-twin|primal|gradient|export [tiny|small|medium|full]";

  std::string command;
  size_t chosen;

  // Rounded, so that the twin starts from the same point.
  template <class T> Numbers active(Vector values) {
    Vector direction;
    for (double &value : values) {
      value = T(value);
      direction.push_back(value * uniform(-1, 1));
    }
    return {Role::input, std::move(values), std::move(direction)};
  }

  using Factory = std::function<Instance()>;

  int dispatch(const Factory &gpu, const Factory &twin, const Action &export_arguments) {
    if (command == "check")
      return check(gpu(), twin()) ? 0 : 1;
    if (command == "time" || command == "time-twin") {
      std::puts(time_instance(command == "time" ? gpu() : twin()).c_str());
    } else if (command == "primal" || command == "gradient") {
      Instance instance = gpu();
      instance.evaluate(command == "primal" ? instance.primal : instance.reverse);
    } else if (command == "export") {
      export_arguments();
    } else {
      fail(usage);
    }
    return 0;
  }
};

} // namespace bench
