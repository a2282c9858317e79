// C = A B^T in fp32, for a B that serves many products. BLAS would lay it out anew for each.
#if defined(__AVX2__) && defined(__FMA__)
#include <cmath>

#include "shares.h"

namespace {

// A tile is 6 rows of VECTORS sums, which fills three quarters of the registers.
#ifdef __AVX512F__
constexpr int64_t LANES = 16, VECTORS = 4;
#else
constexpr int64_t LANES = 8, VECTORS = 2;
#endif
constexpr int64_t COLUMNS = VECTORS * LANES;
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// c = max(floor, a panel + bias), for the 6 rows that `a` points at.
__attribute__((noinline)) void tile(const float* const* a, const Floats* panel, int64_t depth,
                                    const Floats* bias, float floor, float* c, int64_t c_row) {
  Floats sums[6 * VECTORS] = {};
  for (int r = 0; r < 6; r++)
    for (int v = 0; v < VECTORS; v++) __builtin_prefetch(c + r * c_row + v * LANES);
  for (int64_t k = 0; k < depth; k++, panel += VECTORS)
#pragma GCC unroll 24
    for (int i = 0; i < 6 * VECTORS; i++) sums[i] += a[i / VECTORS][k] * panel[i % VECTORS];
#pragma GCC unroll 24
  for (int i = 0; i < 6 * VECTORS; i++) {
    const Floats y = sums[i] + bias[i % VECTORS];
    *(Floats*)(c + i / VECTORS * c_row + i % VECTORS * LANES) = floor > y ? floor : y;
  }
}

}  // namespace

extern "C" {

int64_t matmul_fp32_columns() { return COLUMNS; }

// `panels` is [ceil(n / COLUMNS), depth, COLUMNS], and the rows of A are `row` floats apart.
void matmul_fp32(const float* a, int64_t m, int64_t depth, int64_t row, const float* panels, int64_t n,
                 const float* bias, int64_t relu, float* c) {
  for_each_strip<12, COLUMNS>(m, depth, n, [=](int64_t first, int64_t count, int64_t begin, int64_t end) {
    for (int64_t j = begin * COLUMNS; j < end * COLUMNS; j += COLUMNS) {
      const int64_t width = std::min(COLUMNS, n - j);
      alignas(64) float shift[COLUMNS] = {}, edge[6 * COLUMNS];
      if (bias) std::copy_n(bias + j, width, shift);
      for (int64_t i = first; i < first + count; i += 6) {
        const int64_t height = std::min<int64_t>(6, m - i);
        const bool whole = height == 6 && width == COLUMNS;
        const float* rows[6];
        for (int64_t r = 0; r < 6; r++) rows[r] = a + (i + std::min(r, height - 1)) * row;
        tile(rows, (const Floats*)(panels + j * depth), depth, (const Floats*)shift, relu ? 0 : -INFINITY,
             whole ? c + i * n + j : edge, whole ? n : COLUMNS);
        for (int64_t r = 0; !whole && r < height; r++)
          std::copy_n(edge + r * COLUMNS, width, c + (i + r) * n + j);
      }
    }
  });
}
}
#endif
