// Bundle-adjustment residuals: many requests on a small straight-line function. As a least-squares
// solver does, it takes the Jacobian of each observation row by row, and adds up J^T r.
#include "harness.h"

// A camera is an angle-axis rotation, a translation, a focal length and two radial distortions.
constexpr int camera_size = 9, point_size = 3;

struct Observation {
  int camera, point;
  double x, y;
};

struct Vec3 {
  double x, y, z;
};

static Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec3 operator*(double s, Vec3 a) { return {s * a.x, s * a.y, s * a.z}; }
static double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static Vec3 load(const double *v) { return {v[0], v[1], v[2]}; }

static Vec3 rotate(Vec3 rotation, Vec3 p) {
  double squared_angle = dot(rotation, rotation);
  if (squared_angle < 1e-16)
    return p + cross(rotation, p);
  double angle = std::sqrt(squared_angle), cosine = std::cos(angle);
  Vec3 axis = (1 / angle) * rotation;
  return cosine * p + std::sin(angle) * cross(axis, p) + (1 - cosine) * dot(axis, p) * axis;
}

static void reproject(const double *camera, const double *point, const Observation &seen,
                      double *residual) {
  Vec3 p = rotate(load(camera), load(point)) + load(camera + 3);
  double u = p.x / p.z, v = p.y / p.z, r2 = u * u + v * v;
  double scale = camera[6] * (1 + r2 * (camera[7] + r2 * camera[8]));
  residual[0] = scale * u - seen.x;
  residual[1] = scale * v - seen.y;
}

static double cost(const Vector &cameras, const Vector &points,
                   const std::vector<Observation> &observations) {
  double sum = 0;
  for (const Observation &seen : observations) {
    double residual[2];
    reproject(&cameras[seen.camera * camera_size], &points[seen.point * point_size], seen,
              residual);
    sum += residual[0] * residual[0] + residual[1] * residual[1];
  }
  return sum / 2;
}

static void add_gradient(bench::Parameter &cameras, bench::Parameter &points,
                         const Observation &seen) {
  int camera = seen.camera * camera_size, point = seen.point * point_size;
  for (int row = 0; row < 2; row++) {
    double residual[2], seed[2] = {}, d_camera[camera_size] = {}, d_point[point_size] = {};
    seed[row] = 1;
    __enzyme_autodiff((void *)reproject, enzyme_dup, &cameras.value[camera], d_camera, enzyme_dup,
                      &points.value[point], d_point, enzyme_const, &seen, enzyme_dup, residual,
                      seed);
    for (int i = 0; i < camera_size; i++)
      cameras.gradient[camera + i] += residual[row] * d_camera[i];
    for (int i = 0; i < point_size; i++)
      points.gradient[point + i] += residual[row] * d_point[i];
  }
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
  return harness.run([&] { return cost(cameras.value, points.value, observations); },
                     [&] {
                       for (const Observation &seen : observations)
                         add_gradient(cameras, points, seen);
                     });
}
