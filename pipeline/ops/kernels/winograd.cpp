// A 3 x 3 convolution by Winograd's F(4 x 4, 3 x 3), with the points 0, +-A, +-B and infinity.
//
// Each 4 x 4 tile of the output takes 36 products over the channels instead of 144. Each of the 36
// is quantised by itself, since their magnitudes differ. Images are channels-last.
#if defined(__AVX2__) && defined(__FMA__)
#include <algorithm>
#include <cstdint>
#include <vector>

extern "C" int64_t matmul_packed_size(int64_t n, int64_t depth);
extern "C" void matmul(const float* a, int64_t m, int64_t depth, int64_t row, int64_t inner,
                       const float* packed, int64_t n, const float* bias, const float* base, int64_t relu,
                       float* c, float* sums);

namespace {

constexpr float A = 0.70710678f, B = 2 * A;  // these round far better than the usual 1 and 2

// Six runs of n numbers -> six runs, `step` apart.
void spread(const float* const x[6], int64_t n, float* to, int64_t step) {
#pragma omp simd
  for (int64_t c = 0; c < n; c++) {
    const float x0 = x[0][c], x1 = x[1][c], x2 = x[2][c], x3 = x[3][c], x4 = x[4][c], x5 = x[5][c];
    const float even_a = x4 - 2 * x2, odd_a = A * (x3 - 2 * x1);
    const float even_b = x4 - .5f * x2, odd_b = B * (x3 - .5f * x1);
    to[c] = x0 - 2.5f * x2 + x4, to[c + 5 * step] = x1 - 2.5f * x3 + x5;
    to[c + step] = even_a + odd_a, to[c + 2 * step] = even_a - odd_a;
    to[c + 3 * step] = even_b + odd_b, to[c + 4 * step] = even_b - odd_b;
  }
}

// Six runs of n numbers, `apart` apart -> four runs, `step` apart.
void gather(const float* x, int64_t apart, int64_t n, float* to, int64_t step) {
#pragma omp simd
  for (int64_t c = 0; c < n; c++) {
    const float x1 = x[c + apart], x2 = x[c + 2 * apart], x3 = x[c + 3 * apart], x4 = x[c + 4 * apart];
    const float even_a = x1 + x2, odd_a = A * (x1 - x2), even_b = x3 + x4, odd_b = B * (x3 - x4);
    to[c] = x[c] + even_a + even_b, to[c + step] = odd_a + odd_b;
    to[c + 2 * step] = .5f * even_a + 2 * even_b;
    to[c + 3 * step] = .5f * odd_a + 2 * odd_b + x[c + 5 * apart];
  }
}

}  // namespace

// y = relu(x * weights + bias), with a border of zeros. `taps` and `products` are room for
// [36, tiles, inputs] and [36, tiles, outputs], and `packed` holds the 36 weight matrices.
extern "C" void winograd(const float* x, int64_t images, int64_t height, int64_t width, int64_t inputs,
                         const float* packed, int64_t outputs, const float* bias, float* taps,
                         float* products, float* y) {
  const int64_t across = (width + 3) / 4, each = (height + 3) / 4 * across, tiles = images * each;
  // The number of the pixel at (i, j) from a tile's corner, or -1 outside the image.
  const auto pixel = [&](int64_t tile, int64_t i, int64_t j) {
    i += tile % each / across * 4, j += tile % across * 4;
    return i < 0 || i >= height || j < 0 || j >= width ? -1 : (tile / each * height + i) * width + j;
  };
#pragma omp parallel
  {
    std::vector<float> zeros(inputs), half(36 * std::max(inputs, outputs)), row(4 * outputs);
    const float* runs[6];
#pragma omp for
    for (int64_t tile = 0; tile < tiles; tile++) {
      for (int64_t j = 0; j < 6; j++) {
        for (int64_t i = 0; i < 6; i++) {
          const int64_t at = pixel(tile, i - 1, j - 1);
          runs[i] = at < 0 ? zeros.data() : x + at * inputs;
        }
        spread(runs, inputs, &half[j * inputs], 6 * inputs);
      }
      for (int64_t i = 0; i < 6; i++) {
        for (int64_t j = 0; j < 6; j++) runs[j] = &half[(6 * i + j) * inputs];
        spread(runs, inputs, taps + (6 * i * tiles + tile) * inputs, tiles * inputs);
      }
    }
#pragma omp for
    for (int64_t tap = 0; tap < 36; tap++)
      matmul(taps + tap * tiles * inputs, tiles, inputs, inputs, 1,
             packed + tap * matmul_packed_size(outputs, inputs), outputs, nullptr, nullptr, 0,
             products + tap * tiles * outputs, nullptr);
#pragma omp for
    for (int64_t tile = 0; tile < tiles; tile++) {
      for (int64_t j = 0; j < 6; j++)
        gather(products + (j * tiles + tile) * outputs, 6 * tiles * outputs, outputs, &half[j * outputs],
               6 * outputs);
      for (int64_t i = 0; i < 4; i++) {
        gather(&half[6 * i * outputs], outputs, outputs, row.data(), outputs);
        for (int64_t j = 0; j < 4; j++)
          if (const int64_t at = pixel(tile, i, j); at >= 0)
#pragma omp simd
            for (int64_t c = 0; c < outputs; c++)
              y[at * outputs + c] = std::max(row[j * outputs + c] + bias[c], 0.f);
      }
    }
  }
}
#endif
