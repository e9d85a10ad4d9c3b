// cuRAND's generators for the host. Every pseudorandom kind is one engine here, so the numbers are not a GPU's.

#include <curand.h>

struct curandGenerator_st {
  bool fills_device;
  unsigned long long seed, offset;
  std::mt19937_64 engine{seed};
};

namespace {

curandStatus_t create_generator(curandGenerator_t *out, curandRngType_t kind, bool fills_device) {
  if (kind < CURAND_RNG_PSEUDO_DEFAULT || kind >= CURAND_RNG_QUASI_DEFAULT) return CURAND_STATUS_TYPE_ERROR;
  *out = new curandGenerator_st{fills_device};
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t restart(curandGenerator_t generator, auto change) {
  if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
  change(*generator);
  generator->engine.seed(generator->seed);
  generator->engine.discard(generator->offset);
  return CURAND_STATUS_SUCCESS;
}

template <class T> curandStatus_t draw(curandGenerator_t generator, T *out, size_t count, auto distribution) {
  if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
  cudaError_t error = api([&] {
    if (count && !Box(out, 0).open({count * sizeof(T), 1, 1}, generator->fills_device)) return false;
    std::generate_n(out, count, [&] { return distribution(generator->engine); });
    return true;
  });
  return error ? CURAND_STATUS_LAUNCH_FAILURE : CURAND_STATUS_SUCCESS;
}

// cuRAND makes normal numbers two at a time.
template <class T> curandStatus_t draw_pairs(curandGenerator_t generator, T *out, size_t count, auto distribution) {
  return count % 2 ? CURAND_STATUS_LENGTH_NOT_MULTIPLE : draw(generator, out, count, distribution);
}

// Gives one, but never zero.
double uniform(std::mt19937_64 &engine) { return ((engine() >> 11) + 1) * 0x1p-53; }

}

curandStatus_t curandCreateGenerator(curandGenerator_t *out, curandRngType_t kind) {
  return create_generator(out, kind, true);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t *out, curandRngType_t kind) {
  return create_generator(out, kind, false);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
  delete generator;
  return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
  return restart(generator, [&](curandGenerator_st &state) { state.seed = seed; });
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
  return restart(generator, [&](curandGenerator_st &state) { state.offset = offset; });
}

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t, curandOrdering_t) { return CURAND_STATUS_SUCCESS; }
curandStatus_t curandSetStream(curandGenerator_t, cudaStream_t) { return CURAND_STATUS_SUCCESS; }
curandStatus_t curandGenerateSeeds(curandGenerator_t) { return CURAND_STATUS_SUCCESS; }

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned *out, size_t count) {
  return draw(generator, out, count, std::uniform_int_distribution<unsigned>());
}

#define DISTRIBUTIONS(type, suffix)                                                                           \
  curandStatus_t curandGenerateUniform##suffix(curandGenerator_t generator, type *out, size_t count) {        \
    return draw(generator, out, count, uniform);                                                              \
  }                                                                                                           \
  curandStatus_t curandGenerateNormal##suffix(curandGenerator_t generator, type *out, size_t count, type mean, \
                                              type deviation) {                                               \
    return draw_pairs(generator, out, count, std::normal_distribution<double>(mean, deviation));              \
  }                                                                                                           \
  curandStatus_t curandGenerateLogNormal##suffix(curandGenerator_t generator, type *out, size_t count,        \
                                                 type mean, type deviation) {                                 \
    return draw_pairs(generator, out, count, std::lognormal_distribution<double>(mean, deviation));           \
  }

DISTRIBUTIONS(float, )
DISTRIBUTIONS(double, Double)
