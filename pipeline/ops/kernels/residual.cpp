// Dropout, alone and fused with the residual sum and layer norm that follow it.
#include "rows.h"

namespace {

// The mask is a hash of the seed and the position, so the backward pass can draw it again.
struct Mask {
  uint32_t seed, threshold;
  float kept;
  Mask(int64_t seed, double rate) : seed(seed), threshold(rate * 4294967296.), kept(1 / (1 - rate)) {}
  float operator()(uint32_t i) const {
    uint32_t h = i * 0x9e3779b1u + seed;
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return kept * (h >= threshold);  // with ?: here, GCC leaves some loops scalar
  }
};

}  // namespace

extern "C" {

void dropout(const float* x, int64_t n, int64_t seed, double rate, float* out) {
  const Mask mask(seed, rate);
#pragma omp parallel for simd
  for (int i = 0; i < int(n); i++) out[i] = x[i] * mask(i);
}

// sum = x + dropout(update); normed = layer_norm(sum). moments[r] = (mean, 1 / deviation).
void add_norm(const float* x, const float* update, const float* gain, const float* bias, int64_t rows,
              int64_t width, int64_t seed, double rate, float* sum, float* normed, float* moments) {
  const Mask mask(seed, rate);
  const int n = width;
#pragma omp parallel for if (rows > 32)
  for (int64_t r = 0; r < rows; r++) {
    const int64_t at = r * width;
    float mean = 0, variance = 0;
#pragma omp simd reduction(+ : mean)
    for (int i = 0; i < n; i++) mean += sum[at + i] = x[at + i] + update[at + i] * mask(uint32_t(at) + i);
    mean /= n;
#pragma omp simd reduction(+ : variance)
    for (int i = 0; i < n; i++) variance += (sum[at + i] - mean) * (sum[at + i] - mean);
    const float scale = 1 / std::sqrt(variance / n + 1e-5f);
#pragma omp simd
    for (int i = 0; i < n; i++) normed[at + i] = (sum[at + i] - mean) * scale * gain[i] + bias[i];
    moments[2 * r] = mean, moments[2 * r + 1] = scale;
  }
}

// T5's norm, which leaves the mean in.
void rms_norm(const float* x, const float* gain, int64_t rows, int64_t width, double epsilon, float* out) {
#pragma omp parallel for if (rows > 32)
  for (int64_t r = 0; r < rows; r++) {
    const float* row = x + r * width;
    const float scale = 1 / std::sqrt(dot(row, row, width) / width + float(epsilon));
#pragma omp simd
    for (int64_t i = 0; i < width; i++) out[r * width + i] = row[i] * scale * gain[i];
  }
}

// partial is [parts, 2, width], zero on entry: each part's gradient of gain and of bias.
void add_norm_backward(const float* dsum, const float* dnormed, const float* sum, const float* gain,
                       const float* moments, int64_t rows, int64_t width, int64_t seed, double rate,
                       float* dx, float* dupdate, float* partial, int64_t parts) {
  const Mask mask(seed, rate);
  const int n = width;
#pragma omp parallel for
  for (int64_t part = 0; part < parts; part++)
    for (int64_t r = rows * part / parts; r < rows * (part + 1) / parts; r++) {
      const int64_t at = r * width;
      const float mean = moments[2 * r], scale = moments[2 * r + 1];
      float *dgain = partial + 2 * part * width, *dbias = dgain + width, along = 0, total = 0;
#pragma omp simd reduction(+ : along, total)
      for (int i = 0; i < n; i++) {
        const float unit = (sum[at + i] - mean) * scale, d = dnormed[at + i];
        dgain[i] += d * unit, dbias[i] += d;
        along += d * gain[i] * unit, total += d * gain[i];
      }
      along /= n, total /= n;
#pragma omp simd
      for (int i = 0; i < n; i++) {
        const float unit = (sum[at + i] - mean) * scale;
        const float d = dsum[at + i] + (dnormed[at + i] * gain[i] - total - unit * along) * scale;
        dx[at + i] = d, dupdate[at + i] = d * mask(uint32_t(at) + i);
      }
    }
}
}
