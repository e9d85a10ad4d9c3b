// x86's intrinsics, as far as the processor has them, and integer operations that move floats.
#include "rows.hpp"

#include <algorithm>
#include <cstdint>
#include <immintrin.h>

#define TARGET(features) __attribute__((target(features)))
// A sum in which each lane has a weight of its own.
#define LANES(...)                                                                         \
  ROW(({                                                                                   \
    auto vector = __VA_ARGS__;                                                             \
    double sum = 0;                                                                        \
    for (size_t k = 0; k < sizeof vector / sizeof vector[0]; k++) sum += (k + 1) * double(vector[k]); \
    sum;                                                                                   \
  }))

// Hidden from the optimiser, which would turn permutations by constants into shuffles.
static volatile int one = 1;

TARGET("avx2,fma") static double avx2(int row, const double *x) {
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2);
  __m256d c = _mm256_loadu_pd(x), d = _mm256_loadu_pd(x + 4);
  __m256i picks = _mm256_set_epi64x(-one, 2 * one, -2, one);
  __m128i places = _mm_set_epi32(one, 7, 0, 5);
  double out[4] = {x[4], x[5], x[6], x[7]};
  LANES(_mm_min_sd(a, b)) LANES(_mm256_max_pd(c, d)) LANES(_mm_sqrt_sd(a, b * b)) LANES(_mm_floor_sd(a, b))
  LANES(_mm_and_pd(_mm_cmpgt_sd(a, b), _mm_castsi128_pd(_mm_set_epi64x(-one, 0))))
  LANES(_mm256_hadd_pd(c, d)) LANES(_mm_hsub_pd(a, b)) LANES(_mm256_addsub_pd(c, d)) LANES(_mm_dp_pd(a, b, 0x31))
  LANES(_mm256_fmaddsub_pd(c, d, c)) LANES(_mm256_fmsubadd_pd(c, d, d)) LANES(_mm256_blendv_pd(c, d, c))
  LANES(_mm256_permutevar_pd(c, picks)) LANES(_mm256_maskload_pd(x + 1, picks))
  LANES((_mm256_maskstore_pd(out, picks, c), _mm256_loadu_pd(out)))
  LANES(_mm256_mask_i32gather_pd(c, x, places, d, 8)) LANES(_mm_i32gather_pd(x, places, 8))
  LANES(_mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(c), _mm256_set_epi32(1, 0, 7, 6, 1, 0, 2 + one, 2))))
  LANES(c * _mm256_floor_pd(d) * _mm256_movemask_pd(c) * _mm_cvtsd_si32(b))
  LANES(_mm256_and_pd(c, _mm256_blendv_pd(_mm256_cmp_pd(c, d, _CMP_LT_OQ), d, _mm256_castsi256_pd(_mm256_set1_epi64x(one)))))
  return END;
}

TARGET("avx512f,avx512dq,avx512vl") static double avx512(int row, const double *x) {
  constexpr int up = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;
  __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2);
  __m512d c = _mm512_loadu_pd(x), d = _mm512_permutexvar_pd(_mm512_set_epi64(0, 7, 6, 5, 4, 3, 2, one), c);
  __m512i picks = _mm512_set_epi64(9, 2, 15, one, 4, 4, 8, 7);
  __m256i places = _mm256_set_epi32(0, 2, 5, one, 4, 4, 3, 7);
  __mmask8 mask = 0x6c + one;
  double out[8] = {x[1], x[2]};
  LANES(_mm512_mask_div_round_pd(d, mask, c, d, up)) LANES(_mm512_fmadd_round_pd(c, d, c, up))
  LANES(_mm512_sqrt_round_pd(c * c, up)) LANES(_mm512_maskz_min_pd(mask, c, d)) LANES(_mm512_fmaddsub_pd(c, d, c))
  LANES(_mm_mask_mul_round_sd(b, mask, a, b, up)) LANES(_mm_mask_add_round_sd(b, mask + 1, a, b, up))
  LANES(_mm512_mask_roundscale_pd(c, mask, d, 1)) LANES(_mm512_mask_reduce_pd(c, mask, d, 1))
  LANES(_mm512_getexp_pd(d) * _mm512_getmant_pd(c, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero))
  LANES(_mm512_mask_scalef_pd(d, mask, c, d)) LANES(_mm_maskz_scalef_pd(mask, a, b)) LANES(_mm_getexp_sd(a, b))
  LANES(_mm512_permutex2var_pd(c, picks, d * d)) LANES(_mm512_permutevar_pd(c, picks))
  LANES(_mm512_mask_compress_pd(d, mask, c)) LANES(_mm512_mask_expand_pd(d, mask, c))
  LANES(_mm512_mask_expandloadu_pd(d, mask, x)) LANES((_mm512_mask_compressstoreu_pd(out, mask, d), _mm512_loadu_pd(out)))
  LANES(_mm512_mask_i32gather_pd(d, mask, places, x, 8))
  LANES((_mm512_mask_i32scatter_pd(out, mask, places, d, 8), _mm512_loadu_pd(out)))
  ROW(_mm512_reduce_mul_pd(c) + _mm512_mask_reduce_max_pd(mask, d))
  return END;
}

static double estimates(int row, const double *x) {
  __m128 a = _mm_movelh_ps(_mm_cvtpd_ps(_mm_loadu_pd(x)), _mm_cvtsd_ss(_mm_set1_ps(x[4]), _mm_set_sd(x[3])));
  LANES(_mm_rcp_ps(a)) LANES(_mm_rsqrt_ps(a)) LANES(_mm_rcp_ss(a))
  auto bits = __builtin_bit_cast(uint64_t, __builtin_shufflevector(a, a, 0, 1));
  LANES(__builtin_bit_cast(decltype(__builtin_shufflevector(a, a, 0, 1)), __builtin_rotateleft64(bits, 32)))
  ROW(__builtin_bit_cast(float, std::max(int(bits), int(bits >> 32))))
  ROW(a[0] * (1 + __builtin_popcountll(bits >> 55)))
  return END;
}

static double exact(int row, const double *x) {
  ROW(1 / x[0] + 2 / x[1] + 3 / x[3] + 4 / x[4]) ROW(1 / sqrt(x[0]) + 2 / sqrt(x[1]) + 3 / sqrt(x[3]) + 4 / sqrt(x[4]))
  ROW(1 / x[0] + 2 * x[1] + 3 * x[3] + 4 * x[4]) ROW(x[1] + 2 * x[0]) ROW(fmax(x[0], x[1])) ROW(x[0] * 8)
  return END;
}

// The middle element is swapped with itself, which clears it.
static double reversed_by_xor(const Vector &x) {
  uint64_t words[16];
  memcpy(words, x.data(), x.size() * sizeof(double));
  for (size_t i = 0, j = x.size() - 2; i <= j; i++, j--) words[i] ^= words[j], words[j] ^= words[i], words[i] ^= words[j];
  double sum = 0;
  for (size_t i = 0; i < x.size(); i++) sum += (i + 1) * sin(__builtin_bit_cast(double, words[i]));
  return sum;
}

int main() {
  const Vector x = {0.7, 1.3, -0.4, 2.1, 0.27, -1.6, 3.3, -0.9};
  CHECK_GRADIENT(reversed_by_xor, x);
  check_rows<estimates, exact>("SSE", x, 1e-5);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) check_rows<avx2>("AVX2", x);
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) check_rows<avx512>("AVX-512", x);
}
