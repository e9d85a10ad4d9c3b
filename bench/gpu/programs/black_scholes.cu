// Black-Scholes prices of European calls and puts. The gradient holds each option's Greeks.
#include "harness.h"

constexpr int block = 256;

__global__ void price_kernel(const float *spot, const float *strike, const float *years,
                             const float *rate, const float *volatility, float *call, float *put,
                             int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float s = spot[i], k = strike[i], t = years[i], r = rate[i], v = volatility[i];
  float deviation = v * sqrtf(t), discounted = k * expf(-r * t);
  float d1 = (logf(s / k) + (r + 0.5f * v * v) * t) / deviation, d2 = d1 - deviation;
  float price = s * normcdff(d1) - discounted * normcdff(d2);
  call[i] = price;
  put[i] = price - s + discounted;
}

void price(const float *spot, const float *strike, const float *years, const float *rate,
           const float *volatility, float *call, float *put, int n) {
  int grid = blocks_for(n, block);
  price_kernel<<<grid, block>>>(spot, strike, years, rate, volatility, call, put, n);
}

void price_twin(const double *spot, const double *strike, const double *years, const double *rate,
                const double *volatility, double *call, double *put, int n) {
  auto normal = [](double x) { return std::erfc(-x * M_SQRT1_2) / 2; };
  for (int i = 0; i < n; i++) {
    double deviation = volatility[i] * std::sqrt(years[i]);
    double discounted = strike[i] * std::exp(-rate[i] * years[i]);
    double d1 = std::log(spot[i] / discounted) / deviation + deviation / 2;
    call[i] = spot[i] * normal(d1) - discounted * normal(d1 - deviation);
    put[i] = call[i] - spot[i] + discounted;
  }
}

// The textbook Greeks, in which the terms through d1 and d2 have cancelled.
__global__ void greeks_kernel(const float *spot, float *d_spot, const float *strike,
                              float *d_strike, const float *years, float *d_years,
                              const float *rate, float *d_rate, const float *volatility,
                              float *d_volatility, float *call, float *d_call, float *put,
                              float *d_put, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float s = spot[i], k = strike[i], t = years[i], r = rate[i], v = volatility[i];
  float put_seed = d_put[i], both_seeds = d_call[i] + put_seed;
  float root = sqrtf(t), deviation = v * root, discount = expf(-r * t), discounted = k * discount;
  float d1 = (logf(s / k) + (r + 0.5f * v * v) * t) / deviation;
  float delta = normcdff(d1), exercise = normcdff(d1 - deviation);
  float price = s * delta - discounted * exercise;
  float d_deviation = both_seeds * s * 0.39894228f * expf(-0.5f * d1 * d1);
  float d_discounted = put_seed - both_seeds * exercise;
  d_spot[i] += both_seeds * delta - put_seed;
  d_strike[i] += d_discounted * discount;
  d_years[i] += d_deviation * v / (2 * root) - d_discounted * discounted * r;
  d_rate[i] -= d_discounted * discounted * t;
  d_volatility[i] += d_deviation * root;
  call[i] = price;
  put[i] = price - s + discounted;
  d_call[i] = d_put[i] = 0;
}

void greeks(const float *spot, float *d_spot, const float *strike, float *d_strike,
            const float *years, float *d_years, const float *rate, float *d_rate,
            const float *volatility, float *d_volatility, float *call, float *d_call, float *put,
            float *d_put, int n) {
  int grid = blocks_for(n, block);
  greeks_kernel<<<grid, block>>>(spot, d_spot, strike, d_strike, years, d_years, rate, d_rate,
                                 volatility, d_volatility, call, d_call, put, d_put, n);
}

int main(int argc, char **argv) {
  bench::Harness harness(argc, argv);
  int n = harness.size(1'000, 10'000, 300'000, 10'000'000);
  auto spot = harness.input<float>(n, 80, 120), strike = harness.input<float>(n, 80, 120);
  auto years = harness.input<float>(n, 0.25, 5), rate = harness.input<float>(n, 0.01, 0.05);
  auto volatility = harness.input<float>(n, 0.1, 0.5);
  auto call = harness.output<float>(n), put = harness.output<float>(n);
  return harness.run<price, price_twin, greeks>(spot, strike, years, rate, volatility, call, put,
                                                n);
}
