// Bundle-adjustment residuals: many requests on a small straight-line function. As a least-squares
// solver does, it takes the Jacobian of each observation row by row, and adds up J^T r.
// Forward mode takes one request for each observation.
#include "harness.h"

// A camera is an angle-axis rotation, a translation, a focal length and two radial distortions.
constexpr int camera_size = 9, point_size = 3;

struct Observation {
  int camera, point;
  Real x, y;
};

struct Vec3 {
  Real x, y, z;
};

static Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec3 operator*(Real s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
static Real dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static Vec3 load(const Real *v) { return {v[0], v[1], v[2]}; }

static Vec3 rotate(Vec3 rotation, Vec3 p) {
  Real squared_angle = dot(rotation, rotation);
  if (squared_angle < Real(1e-16))
    return p + cross(rotation, p);
  Real angle = std::sqrt(squared_angle), cosine = std::cos(angle);
  Vec3 axis = (1 / angle) * rotation;
  return cosine * p + std::sin(angle) * cross(axis, p) + (1 - cosine) * dot(axis, p) * axis;
}

static void reproject(const Real *camera, const Real *point, const Observation &seen,
                      Real *residual) {
  Vec3 p = rotate(load(camera), load(point)) + load(camera + 3);
  Real u = p.x / p.z, v = p.y / p.z, r2 = u * u + v * v;
  Real scale = camera[6] * (1 + r2 * (camera[7] + r2 * camera[8]));
  residual[0] = scale * u - seen.x;
  residual[1] = scale * v - seen.y;
}

static Real cost(const Vector &cameras, const Vector &points,
                   const std::vector<Observation> &observations) {
  Real sum = 0;
  for (const Observation &seen : observations) {
    Real residual[2];
    reproject(&cameras[seen.camera * camera_size], &points[seen.point * point_size], seen,
              residual);
    sum += residual[0] * residual[0] + residual[1] * residual[1];
  }
  return sum / 2;
}

// Gives the observation's cost.
static Real add_gradient(bench::Parameter &cameras, bench::Parameter &points,
                         const Observation &seen) {
  int camera = seen.camera * camera_size, point = seen.point * point_size;
  Real squares = 0;
  for (int row = 0; row < 2; row++) {
    Real residual[2], seed[2] = {}, d_camera[camera_size] = {}, d_point[point_size] = {};
    seed[row] = 1;
    __enzyme_autodiff((void *)reproject, enzyme_dup, &cameras.value[camera], d_camera, enzyme_dup,
                      &points.value[point], d_point, enzyme_const, &seen, enzyme_dup, residual,
                      seed);
    for (int i = 0; i < camera_size; i++)
      cameras.shadow[camera + i] += residual[row] * d_camera[i];
    for (int i = 0; i < point_size; i++)
      points.shadow[point + i] += residual[row] * d_point[i];
    squares += residual[row] * residual[row];
  }
  return squares / 2;
}

static Real tangent(bench::Parameter &cameras, bench::Parameter &points, const Observation &seen) {
  int camera = seen.camera * camera_size, point = seen.point * point_size;
  Real residual[2], d_residual[2];
  __enzyme_fwddiff((void *)reproject, enzyme_dup, &cameras.value[camera], &cameras.shadow[camera],
                   enzyme_dup, &points.value[point], &points.shadow[point], enzyme_const, &seen,
                   enzyme_dup, residual, d_residual);
  return residual[0] * d_residual[0] + residual[1] * d_residual[1];
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int camera_count = harness.size(10, 200), point_count = harness.size(100, 40'000);
  auto &cameras = harness.parameter(camera_count * camera_size, -0.5, 0.5);
  auto &points = harness.parameter(point_count * point_size, -1, 1);
  for (int i = 0; i < camera_count; i++) {
    cameras.value[i * camera_size + 5] += 5; // Puts every point in front of the camera.
    cameras.value[i * camera_size + 6] += 2;
  }
  std::vector<Observation> observations(5 * point_count);
  for (size_t i = 0; i < observations.size(); i++)
    observations[i] = {harness.index(camera_count), int(i / 5), harness.uniform(-1, 1),
                       harness.uniform(-1, 1)};
  auto derivative = [&] {
    Real sum = 0;
    for (const Observation &seen : observations)
      if constexpr (bench::kind == bench::Kind::forward)
        sum += tangent(cameras, points, seen);
      else if constexpr (bench::kind == bench::Kind::value)
        sum += add_gradient(cameras, points, seen);
      else
        add_gradient(cameras, points, seen);
    return sum;
  };
  return harness.run([&] { return cost(cameras.value, points.value, observations); }, derivative);
}
