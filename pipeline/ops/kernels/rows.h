// Loops over one row of floats, written so that a compiler vectorises them for any CPU.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

// exp(x) for x <= 0, to a relative error of 2e-7; below -80 it gives exp(-80). NaN stays NaN.
inline float exp_negative(float x) {
  x = x < -80.f ? -80.f : x;
  const float shifted = x * 1.44269504f + 12582912.f;  // adding 1.5 * 2^23 rounds to an integer
  const float n = shifted - 12582912.f, r = x - n * 0.693359375f + n * 2.12194440e-4f;
  const float series =
      1 + r * (1 + r * (.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
  uint32_t bits;
  std::memcpy(&bits, &shifted, 4);
  bits = (bits + 127) << 23;
  float power;
  std::memcpy(&power, &bits, 4);
  return series * power;
}

inline float dot(const float* a, const float* b, int64_t n) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

inline float largest(const float* a, int64_t n) {
  constexpr int64_t LANES = 32;  // independent maxima, so that no comparison waits for the last
  float lanes[LANES], most = -INFINITY;
  std::fill_n(lanes, LANES, most);
  int64_t i = 0;
  for (; i + LANES <= n; i += LANES)
#pragma omp simd
    for (int64_t j = 0; j < LANES; j++) lanes[j] = a[i + j] > lanes[j] ? a[i + j] : lanes[j];
#pragma omp simd reduction(max : most)
  for (int64_t j = 0; j < LANES; j++) most = lanes[j] > most ? lanes[j] : most;
  for (; i < n; i++) most = a[i] > most ? a[i] : most;
  return most;
}
