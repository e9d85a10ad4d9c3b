// One explicit step of Lagrangian hydrodynamics, for an ideal gas on a mesh of hexahedra that is
// known only by its index lists. Elements compute forces at their corners, nodes gather those and
// move, and elements then update their energies.
#include "harness.h"

constexpr int block = 128, corners = 8;
constexpr double linear_viscosity = 0.25, quadratic_viscosity = 2, hourglass_damping = 0.05;

struct Vec {
  double x, y, z;
};

__host__ __device__ Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__host__ __device__ Vec operator*(double s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
__host__ __device__ double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__host__ __device__ Vec cross(Vec a, Vec b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Domain {
  const Vec *positions, *velocities;
  const double *energies, *element_masses, *node_masses;
  // The nodes of each element; the corners that meet at each node, which end where the next node's
  // begin; and for each node, a bit for each axis along which a wall holds it.
  const int *element_nodes, *first_corners, *node_corners, *walls;
  Vec *corner_forces;
  double *volumes, *viscosities;
  Vec *new_positions, *new_velocities;
  double *new_energies;
  double gamma, dt;
};

// A corner's bits say on which side of the element it lies along each axis. This is the product of
// its signs along the `axes`: one axis gives a linear mode, and several an hourglass mode.
__host__ __device__ double sign(int corner, int axes) {
  int low = ~corner & axes;
  return (low ^ low >> 1 ^ low >> 2) & 1 ? -1 : 1;
}

__host__ __device__ Vec mode(const Vec (&values)[corners], int axes) {
  Vec sum = {0, 0, 0};
  for (int c = 0; c < corners; c++)
    sum = sum + sign(c, axes) / 4 * values[c];
  return sum;
}

__host__ __device__ void gather(const Vec *field, const int *nodes, Vec (&values)[corners]) {
  for (int c = 0; c < corners; c++)
    values[c] = field[nodes[c]];
}

// The volume by one-point quadrature, and its derivatives by the corners' positions.
__host__ __device__ double measure(const Vec (&x)[corners], Vec (&normals)[corners]) {
  Vec a = mode(x, 1), b = mode(x, 2), c = mode(x, 4);
  Vec bc = cross(b, c), ca = cross(c, a), ab = cross(a, b);
  for (int k = 0; k < corners; k++)
    normals[k] = 0.25 * (sign(k, 1) * bc + sign(k, 2) * ca + sign(k, 4) * ab);
  return dot(a, bc);
}

__host__ __device__ void compute_forces(const Domain &d, int element) {
  Vec x[corners], v[corners], normals[corners], forces[corners];
  gather(d.positions, &d.element_nodes[corners * element], x);
  gather(d.velocities, &d.element_nodes[corners * element], v);
  double volume = measure(x, normals), length = cbrt(volume), growth = 0;
  for (int c = 0; c < corners; c++)
    growth += dot(normals[c], v[c]);

  double density = d.element_masses[element] / volume;
  double pressure = (d.gamma - 1) * density * d.energies[element];
  double sound = sqrt(d.gamma * pressure / density), jump = length * growth / volume;
  double viscosity = 0;
  if (jump < 0)
    viscosity = density * jump * (quadratic_viscosity * jump - linear_viscosity * sound);
  for (int c = 0; c < corners; c++)
    forces[c] = (pressure + viscosity) * normals[c];

  const int hourglass_modes[] = {3, 5, 6, 7};
  for (int axes : hourglass_modes) {
    Vec drag = -hourglass_damping * density * sound * length * length * mode(v, axes);
    for (int c = 0; c < corners; c++)
      forces[c] = forces[c] + sign(c, axes) * drag;
  }

  for (int c = 0; c < corners; c++)
    d.corner_forces[corners * element + c] = forces[c];
  d.volumes[element] = volume;
  d.viscosities[element] = viscosity;
}

__host__ __device__ void move_node(const Domain &d, int node) {
  Vec force = {0, 0, 0};
  for (int k = d.first_corners[node]; k < d.first_corners[node + 1]; k++)
    force = force + d.corner_forces[d.node_corners[k]];
  Vec v = d.velocities[node] + d.dt / d.node_masses[node] * force;
  int walls = d.walls[node];
  v = {walls & 1 ? 0 : v.x, walls & 2 ? 0 : v.y, walls & 4 ? 0 : v.z};
  d.new_velocities[node] = v;
  d.new_positions[node] = d.positions[node] + d.dt * v;
}

// The work is that of the mean of the old and the new pressure, solved for the new energy.
__host__ __device__ void update_energy(const Domain &d, int element) {
  Vec x[corners], normals[corners];
  gather(d.new_positions, &d.element_nodes[corners * element], x);
  double before = d.volumes[element], after = measure(x, normals), change = after - before;
  double half = (d.gamma - 1) * change / 2;
  double heat = -d.viscosities[element] * change / d.element_masses[element];
  double energy = (d.energies[element] * (1 - half / before) + heat) / (1 + half / after);
  d.new_energies[element] = fmax(energy, 0.0);
}

using Phase = void(const Domain &, int);

template <Phase phase> __global__ void phase_kernel(Domain domain, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    phase(domain, i);
}

template <bench::Side side, Phase phase> void for_each(const Domain &domain, int count) {
  if constexpr (side == bench::Side::gpu)
    phase_kernel<phase><<<blocks_for(count, block), block>>>(domain, count);
  else
    for (int i = 0; i < count; i++)
      phase(domain, i);
}

template <bench::Side side>
void step(double *positions, double *velocities, const double *energies, double gamma, double dt,
          const double *element_masses, const double *node_masses, const int *element_nodes,
          const int *first_corners, const int *node_corners, const int *walls,
          double *corner_forces, double *volumes, double *viscosities, double *new_positions,
          double *new_velocities, double *new_energies, int elements, int nodes) {
  auto vectors = [](double *numbers) { return reinterpret_cast<Vec *>(numbers); };
  Domain domain{vectors(positions), vectors(velocities), energies, element_masses, node_masses,
                element_nodes, first_corners, node_corners, walls, vectors(corner_forces), volumes,
                viscosities, vectors(new_positions), vectors(new_velocities), new_energies,
                gamma, dt};
  for_each<side, compute_forces>(domain, elements);
  for_each<side, move_node>(domain, nodes);
  for_each<side, update_energy>(domain, elements);
}

// A cube of elements of about unit size, with walls on three of its faces.
struct Mesh {
  bench::Vector positions, element_masses, node_masses;
  std::vector<int> element_nodes, first_corners{0}, node_corners, walls;

  Mesh(bench::Random &random, int edge) {
    int side = edge + 1;
    std::vector<std::vector<int>> meeting(side * side * side);
    for (int e = 0; e < edge * edge * edge; e++) {
      element_masses.push_back(random.uniform(0.8, 1.2));
      int origin = (e / (edge * edge) * side + e / edge % edge) * side + e % edge;
      for (int c = 0; c < corners; c++) {
        element_nodes.push_back(origin + ((c >> 2) * side + (c >> 1 & 1)) * side + (c & 1));
        meeting[element_nodes.back()].push_back(corners * e + c);
      }
    }
    for (int node = 0; node < side * side * side; node++) {
      int x = node % side, y = node / side % side, z = node / (side * side);
      for (int coordinate : {x, y, z})
        positions.push_back(coordinate + random.uniform(-0.15, 0.15));
      walls.push_back((x == 0) | (y == 0) << 1 | (z == 0) << 2);
      node_masses.push_back(0);
      for (int corner : meeting[node]) {
        node_corners.push_back(corner);
        node_masses.back() += element_masses[corner / corners] / corners;
      }
      first_corners.push_back(node_corners.size());
    }
  }
};

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  Mesh mesh(harness, harness.size(6, 12, 32, 100));
  int elements = mesh.element_masses.size(), nodes = mesh.node_masses.size();
  auto positions = harness.input<double>(mesh.positions);
  auto velocities = harness.input<double>(3 * nodes, -0.5, 0.5);
  auto energies = harness.input<double>(elements, 1, 3);
  auto gamma = harness.scalar(1.4), dt = harness.scalar(0.1);
  auto corner_forces = harness.scratch<double>(3 * corners * elements);
  auto volumes = harness.scratch<double>(elements), viscosities = harness.scratch<double>(elements);
  auto new_positions = harness.output<double>(3 * nodes);
  auto new_velocities = harness.output<double>(3 * nodes);
  auto new_energies = harness.output<double>(elements);
  return harness.run<step<bench::Side::gpu>, step<bench::Side::cpu>>(
      positions, velocities, energies, gamma, dt, mesh.element_masses, mesh.node_masses,
      mesh.element_nodes, mesh.first_corners, mesh.node_corners, mesh.walls, corner_forces, volumes,
      viscosities, new_positions, new_velocities, new_energies, elements, nodes);
}
