// The element-wise part of one LSTM step. A row of gates is [input | forget | cell | output].
#include "rows.h"

namespace {

inline float sigmoid(float x) {
  const float e = exp_negative(-std::fabs(x));
  return (x < 0 ? e : 1.f) / (1 + e);
}

inline float squash(float x) { return 2 * sigmoid(2 * x) - 1; }  // tanh

}  // namespace

extern "C" {

// Activates the gates in place, and writes the new cells and outputs.
void lstm_cell(float* gates, const float* before, int64_t rows, int64_t n, float* c, float* h) {
#pragma omp parallel for if (rows * n > 4000)
  for (int64_t r = 0; r < rows; r++) {
    float *i = gates + 4 * r * n, *f = i + n, *g = f + n, *o = g + n;
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
      i[j] = sigmoid(i[j]), f[j] = sigmoid(f[j]), g[j] = squash(g[j]), o[j] = sigmoid(o[j]);
      c[r * n + j] = f[j] * before[r * n + j] + i[j] * g[j];
      h[r * n + j] = o[j] * squash(c[r * n + j]);
    }
  }
}

// dc holds the gradient of the new cells on entry, and of the cells before on return.
void lstm_cell_backward(const float* gates, const float* before, const float* c, int64_t rows, int64_t n,
                        const float* dh, float* dc, float* dgates) {
#pragma omp parallel for if (rows * n > 4000)
  for (int64_t r = 0; r < rows; r++) {
    const float *i = gates + 4 * r * n, *f = i + n, *g = f + n, *o = g + n;
    float* d = dgates + 4 * r * n;
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
      const int64_t at = r * n + j;
      const float t = squash(c[at]), dcell = dc[at] + dh[at] * o[j] * (1 - t * t);
      d[j] = dcell * g[j] * i[j] * (1 - i[j]);
      d[n + j] = dcell * before[at] * f[j] * (1 - f[j]);
      d[2 * n + j] = dcell * i[j] * (1 - g[j] * g[j]);
      d[3 * n + j] = dh[at] * t * o[j] * (1 - o[j]);
      dc[at] = dcell * f[j];
    }
  }
}
}
