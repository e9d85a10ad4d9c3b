// Neutron cross sections from windowed multipole data, with one thread for each lookup. A lookup
// draws an energy and a material, and sums over the material's nuclides a smooth background and the
// Doppler-broadened poles of the energy's window. The data are synthetic.
#include "harness.h"

constexpr int block = 128, nuclides = 64, materials = 12, waves = 3;

struct Complex {
  double re, im;
};

__host__ __device__ Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
__host__ __device__ Complex operator*(double a, Complex b) { return {a * b.re, a * b.im}; }
__host__ __device__ Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
__host__ __device__ double norm(Complex a) { return a.re * a.re + a.im * a.im; }
__host__ __device__ Complex inverse(Complex a) { return 1 / norm(a) * Complex{a.re, -a.im}; }

// The position is in the plane of the root of the energy. The others are residues.
struct Pole {
  Complex position, total, absorption;
};

struct Sections {
  double total, absorption;
};

struct Library {
  const Pole *poles;
  // By nuclide and window: the coefficient of 1 / sqrt(E).
  const Sections *backgrounds;
  // By nuclide.
  const double *radii;
  // The poles of a window, and the nuclides of a material, end where those of the next begin.
  const int *first_poles, *pole_waves, *first_members, *members;
  const double *densities;
  int windows;
};

// The Faddeeva function in the upper half-plane, by Laplace's continued fraction.
__host__ __device__ Complex faddeeva(Complex z) {
  Complex tail = z;
  for (int k = norm(z) > 36 ? 2 : 10; k > 0; k--)
    tail = z - 0.5 * k * inverse(tail);
  return Complex{0, 0.5 * M_2_SQRTPI} * inverse(tail);
}

// That of a partial wave off a hard sphere, where `rho` is the wave number times the radius.
__host__ __device__ double phase_shift(int wave, double rho) {
  switch (wave) {
  case 0: return rho;
  case 1: return rho - atan(rho);
  default: return rho - atan(3 * rho / (3 - rho * rho));
  }
}

__host__ __device__ Sections microscopic(const Library &library, int nuclide, double energy,
                                         double temperature) {
  double root = sqrt(energy), sharpness = 40 * library.windows / sqrt(temperature);
  Complex rotations[waves];
  for (int wave = 0; wave < waves; wave++) {
    double angle = 2 * phase_shift(wave, root * library.radii[nuclide]);
    rotations[wave] = {cos(angle), -sin(angle)};
  }

  int window = nuclide * library.windows + int(root * library.windows);
  Sections background = library.backgrounds[window];
  Sections sum = {background.total / root, background.absorption / root};
  for (int p = library.first_poles[window]; p < library.first_poles[window + 1]; p++) {
    Pole pole = library.poles[p];
    Complex shape = faddeeva(sharpness * (Complex{root, 0} - pole.position));
    sum.total += (pole.total * shape * rotations[library.pole_waves[p]]).re;
    sum.absorption += (pole.absorption * shape).re;
  }
  return sum;
}

// A number in (0, 1), from a hash of the state.
__host__ __device__ double draw(uint64_t &state) {
  state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
  return ((state >> 12) + 0.5) * 0x1p-52;
}

__host__ __device__ Sections macroscopic(const Library &library, int lookup, double temperature) {
  uint64_t state = lookup;
  double energy = draw(state);
  int material = int(draw(state) * materials);
  Sections sum = {0, 0};
  for (int m = library.first_members[material]; m < library.first_members[material + 1]; m++) {
    Sections one = microscopic(library, library.members[m], energy, temperature);
    sum.total += library.densities[m] * one.total;
    sum.absorption += library.densities[m] * one.absorption;
  }
  return sum;
}

__global__ void lookup_kernel(Library library, double temperature, Sections *results, int lookups) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < lookups)
    results[i] = macroscopic(library, i, temperature);
}

template <bench::Side side>
void look_up(const double *poles, const double *backgrounds, const double *radii,
             const double *densities, double temperature, const int *first_poles,
             const int *pole_waves, const int *first_members, const int *members, double *results,
             int windows, int lookups) {
  Library library{reinterpret_cast<const Pole *>(poles),
                  reinterpret_cast<const Sections *>(backgrounds),
                  radii, first_poles, pole_waves, first_members, members, densities, windows};
  auto *sections = reinterpret_cast<Sections *>(results);
  if constexpr (side == bench::Side::gpu)
    lookup_kernel<<<blocks_for(lookups, block), block>>>(library, temperature, sections, lookups);
  else
    for (int i = 0; i < lookups; i++)
      sections[i] = macroscopic(library, i, temperature);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int lookups = harness.size(200, 1'000, 30'000, 1'000'000);
  int windows = harness.size(5, 100, 100, 100);

  bench::Vector pole_data;
  std::vector<int> first_poles{0}, pole_waves;
  for (int window = 0; window < nuclides * windows; window++) {
    for (int count = 4 + harness.index(13); count > 0; count--) {
      pole_data.push_back((window % windows + harness.uniform(-2, 3)) / windows);
      pole_data.push_back(-harness.uniform(0.5, 2) / windows);
      for (double residue : harness.data(4, -1, 1))
        pole_data.push_back(residue);
      pole_waves.push_back(harness.index(waves));
    }
    first_poles.push_back(pole_waves.size());
  }

  // The first material is the fuel, which has many nuclides.
  std::vector<int> first_members{0}, members;
  for (int material = 0; material < materials; material++) {
    for (int count = material ? 2 + harness.index(nuclides / 4) : nuclides / 2; count > 0; count--)
      members.push_back(harness.index(nuclides));
    first_members.push_back(members.size());
  }

  auto poles = harness.input<double>(pole_data);
  auto backgrounds = harness.input<double>(2 * nuclides * windows, 0.1, 1);
  auto radii = harness.input<double>(nuclides, 0.5, 1.5);
  auto densities = harness.input<double>(members.size(), 0.1, 1);
  auto temperature = harness.scalar(300.0);
  auto results = harness.output<double>(2 * lookups);
  return harness.run<look_up<bench::Side::gpu>, look_up<bench::Side::cpu>>(
      poles, backgrounds, radii, densities, temperature, first_poles, pole_waves, first_members,
      members, results, windows, lookups);
}
