// C = A B^T in 16-bit integers, for CPUs with AVX2 or with AVX-512 VNNI.
//
// They multiply twice as many 16-bit integers as floats in a cycle. Each run of DEPTH numbers in a
// row is scaled by its own largest magnitude, so rows never affect each other.
#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "lanes.h"
#include "shares.h"

namespace {

constexpr int64_t DEPTH = 256;                // inner dimension of one block
constexpr float LIMIT = 2895;                 // DEPTH * LIMIT^2 < 2^31: a block's sum cannot overflow
constexpr int64_t ROWS = 3 * LANES;           // rows of A packed at a time
constexpr int64_t COLUMNS = VECTORS * LANES;  // rows of B in one panel

// Element (i, k) is data[i * row + k * inner]; one of the two strides is 1.
struct Matrix {
  const float* data;
  int64_t rows, depth, row, inner;
};

// A packed block holds a line of scales, then a line for each pair of columns.
constexpr int64_t LINES = 1 + DEPTH / 2;

// _mm256_loadu2_m128, which GCC lacks before version 10.
inline __m256 load_halves(const float* high, const float* low) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(low)), _mm_loadu_ps(high), 1);
}

// An 8 x 8 block, into rows that are LANES floats apart.
inline void transpose(const float* from, int64_t stride, float* to) {
  for (int half = 0; half < 8; half += 4, to += 4 * LANES) {
    __m256 r[4];
    for (int i = 0; i < 4; i++)
      r[i] = load_halves(from + (i + 4) * stride + half, from + i * stride + half);
    __m256 a = _mm256_unpacklo_ps(r[0], r[1]), b = _mm256_unpackhi_ps(r[0], r[1]);
    __m256 c = _mm256_unpacklo_ps(r[2], r[3]), d = _mm256_unpackhi_ps(r[2], r[3]);
    _mm256_storeu_ps(to, _mm256_shuffle_ps(a, c, 0x44));
    _mm256_storeu_ps(to + LANES, _mm256_shuffle_ps(a, c, 0xee));
    _mm256_storeu_ps(to + 2 * LANES, _mm256_shuffle_ps(b, d, 0x44));
    _mm256_storeu_ps(to + 3 * LANES, _mm256_shuffle_ps(b, d, 0xee));
  }
}

inline Floats load(const float* from) { return *(const Floats*)from; }

// Two vectors rounded to 16 bits: lane by lane in `paired`, and one after the other in `joined`.
#ifdef __AVX512VNNI__
inline Floats paired(Floats a, Floats b) {
  return (Floats)(((Integers)_mm512_cvtps_epi32(a) & 0xffff) | (Integers)_mm512_cvtps_epi32(b) << 16);
}
inline Floats joined(Floats a, Floats b) {
  const __m512i mixed = _mm512_packs_epi32(_mm512_cvtps_epi32(a), _mm512_cvtps_epi32(b));
  return (Floats)_mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), mixed);
}
inline int largest(Integers x) { return _mm512_reduce_max_epi32((__m512i)x); }
#else
inline Floats paired(Floats a, Floats b) {
  const __m256i high = _mm256_slli_epi32(_mm256_cvtps_epi32(b), 16);
  return (Floats)_mm256_blend_epi16(_mm256_cvtps_epi32(a), high, 0xaa);
}
inline Floats joined(Floats a, Floats b) {
  const __m256i mixed = _mm256_packs_epi32(_mm256_cvtps_epi32(a), _mm256_cvtps_epi32(b));
  return (Floats)_mm256_permute4x64_epi64(mixed, 0xd8);
}
inline int largest(Integers x) {
  __m128i most = _mm_max_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
  most = _mm_max_epi32(most, _mm_shuffle_epi32(most, 0x4e));
  return _mm_cvtsi128_si32(_mm_max_epi32(most, _mm_shuffle_epi32(most, 0xb1)));
}
#endif

// Magnitudes are compared as integers, so that a NaN wins and reaches the result.
inline Integers larger(Integers most, Floats x) {
  const Integers size = (Integers)x & 0x7fffffff;
  return most > size ? most : size;
}
const float TINY = 1e-30f;

// Packs LANES rows of m from row i, columns k0..k0+depth, into lines that are `width` floats apart,
// and returns the rows' sums.
Floats pack_rows(Matrix m, int64_t i, int64_t k0, int64_t depth, float* to, int64_t width) {
  const int64_t rows = std::clamp<int64_t>(m.rows - i, 0, LANES);
  const float* from = m.data + i * m.row + k0 * m.inner;
  alignas(64) Floats column[DEPTH + 1];
  int64_t k = 0;
  if (rows == LANES && m.row == 1)
    for (; k < depth; k++) column[k] = load(from + k * m.inner);
  else if (rows == LANES)
    for (; k + 8 <= depth; k += 8)
      for (int64_t r = 0; r < LANES; r += 8) transpose(from + r * m.row + k, m.row, (float*)(column + k) + r);
  for (; k < depth; k++) {
    column[k] = Floats{};
    for (int64_t r = 0; r < rows; r++) column[k][r] = from[r * m.row + k * m.inner];
  }
  column[depth] = Floats{};
  Integers most = (Integers)(Floats{} + TINY);
  Floats sum = {};
  for (k = 0; k < depth; k += 2)
    most = larger(larger(most, column[k]), column[k + 1]), sum += column[k] + column[k + 1];
  const Floats up = LIMIT / (Floats)most;
  *(Floats*)to = (Floats)most / LIMIT;
  for (k = 0; k < depth; k += 2) *(Floats*)(to += width) = paired(column[k] * up, column[k + 1] * up);
  return sum;
}

// The same numbers for one contiguous row, left in a row: its scale, then its pairs.
void pack_row(const float* from, int64_t depth, float* to) {
  const int64_t whole = depth / (2 * LANES) * (2 * LANES);
  float rest[2 * LANES] = {};
  std::copy(from + whole, from + depth, rest);
  const auto at = [&](int64_t k) { return k < whole ? from + k : rest; };
  Integers most = (Integers)(Floats{} + TINY);
  for (int64_t k = 0; k < depth; k += 2 * LANES)
    most = larger(larger(most, load(at(k))), load(at(k) + LANES));
  const float top = ((Floats)(Integers{} + largest(most)))[0], up = LIMIT / top;
  to[0] = top / LIMIT;
  for (int64_t k = 0; k < depth; k += 2 * LANES)
    *(Floats*)(to + 1 + k / 2) = joined(load(at(k)) * up, load(at(k) + LANES) * up);
}

// Where a tile goes: c = max(floor, product + bias + base). What is absent points at ZEROS.
alignas(64) const float ZEROS[COLUMNS] = {};
struct Output {
  float* c;
  int64_t c_row;
  const float *bias, *base;
  int64_t base_row;
  float floor;
};

// Two vectors of sums. They are named variables, which compilers keep in registers.
struct Sums {
  Integers left = {}, right = {};

  // In assembly, because compilers reorder the intrinsics until the sums spill.
  void add(const float* a, const Integers* b) {
#ifdef __AVX512VNNI__
    int pair;
    std::memcpy(&pair, a, 4);
    const Integers x = Integers{} + pair;
    asm("vpdpwssd %1, %2, %0" : "+v"(left) : "v"(x), "v"(b[0]));
    asm("vpdpwssd %1, %2, %0" : "+v"(right) : "v"(x), "v"(b[1]));
#else
    Integers x, product;  // on AMD's cores, the integer broadcast would take an arithmetic unit
    asm("vbroadcastss %4, %2; vpmaddwd %2, %5, %3; vpmaddwd %2, %6, %2\n\t"
        "vpaddd %3, %0, %0; vpaddd %2, %1, %1"
        : "+x"(left), "+x"(right), "=&x"(x), "=&x"(product)
        : "m"(*a), "x"(b[0]), "x"(b[1]));
#endif
  }
  static void write(Integers sum, float a_scale, const float* b, Output to, int64_t r, int64_t j) {
    Floats y = __builtin_convertvector(sum, Floats) * a_scale * load(b + j);
    y += load(to.bias + j) + load(to.base + r * to.base_row + j);
    *(Floats*)(to.c + r * to.c_row + j) = to.floor > y ? to.floor : y;
  }
  void write(float a_scale, const float* b, Output to, int64_t r, int64_t j) const {
    write(left, a_scale, b, to, r, j), write(right, a_scale, b, to, r, j + LANES);
  }
};

// One row of a tile.
struct Row {
  Sums first, second;

  void add(const float* a, const Integers* b) {
    first.add(a, b);
    if (VECTORS == 4) second.add(a, b + 2);
  }
  void write(float a_scale, const float* b, Output to, int64_t r) const {
    first.write(a_scale, b, to, r, 0);
    if (VECTORS == 4) second.write(a_scale, b, to, r, 2 * LANES);
  }
};

// The product of 6 packed rows of A, which are STEP floats apart, with one panel of B.
template <int64_t STEP>
__attribute__((noinline, flatten)) void tile(const float* a, const float* b, int64_t depth,
                                             const Output& output) {
  Row r0, r1, r2, r3, r4, r5;
  const float* x = a;
  const Integers* y = (const Integers*)b;
  for (int64_t r = 0; r < 6; r++)
    for (int64_t j = 0; j < COLUMNS; j += LANES) __builtin_prefetch(output.c + r * output.c_row + j);
  for (int64_t lines = (depth + 1) / 2; lines; lines--) {
    x += STEP == 1 ? ROWS : 1, y += VECTORS;
    r0.add(x, y), r1.add(x + STEP, y), r2.add(x + 2 * STEP, y);
    r3.add(x + 3 * STEP, y), r4.add(x + 4 * STEP, y), r5.add(x + 5 * STEP, y);
  }
  const Output to = output;
  r0.write(a[0], b, to, 0), r1.write(a[STEP], b, to, 1), r2.write(a[2 * STEP], b, to, 2);
  r3.write(a[3 * STEP], b, to, 3), r4.write(a[4 * STEP], b, to, 4), r5.write(a[5 * STEP], b, to, 5);
}

// A tile that hangs over the matrix's edge goes through a whole one on the stack.
template <int64_t STEP>
void edge_tile(const float* a, const float* b, int64_t depth, Output to, int64_t height, int64_t width) {
  float bias[COLUMNS] = {}, c[6 * COLUMNS] = {};
  std::copy_n(to.bias, width, bias);
  for (int64_t r = 0; r < height; r++) std::copy_n(to.base + r * to.base_row, width, c + r * COLUMNS);
  tile<STEP>(a, b, depth, {c, COLUMNS, bias, c, COLUMNS, to.floor});
  for (int64_t r = 0; r < height; r++) std::copy_n(c + r * COLUMNS, width, to.c + r * to.c_row);
}

void pack(Matrix b, float* packed) {
  const int64_t panels = ceil_div(b.rows, COLUMNS), blocks = ceil_div(b.depth, DEPTH);
#pragma omp parallel for collapse(2) if (b.rows * b.depth > 30000)
  for (int64_t block = 0; block < blocks; block++)
    for (int64_t p = 0; p < panels; p++) {
      float* to = packed + (block * panels + p) * LINES * COLUMNS;
      const int64_t k = block * DEPTH, depth = std::min(DEPTH, b.depth - k);
      for (int64_t j = 0; j < COLUMNS; j += LANES) pack_rows(b, p * COLUMNS + j, k, depth, to + j, COLUMNS);
    }
}

// Asks for the block of m at (i, k) a few cache lines at a time, so that it arrives during the tiles.
struct Prefetch {
  const float* run;
  int64_t runs, length, stride, share, at = 0;

  Prefetch(Matrix m, int64_t i, int64_t k, int64_t tiles) : run(m.data + i * m.row + k * m.inner) {
    runs = std::min(ROWS, m.rows - i), length = std::min(DEPTH, m.depth - k), stride = m.row;
    if (m.row == 1) std::swap(runs, length), stride = m.inner;
    share = ceil_div(runs * ceil_div(length, 16), tiles);
  }
  void some() {
    for (int64_t n = 0; n < share && runs > 0; n++) {
      __builtin_prefetch(run + at, 0, 2);
      if ((at += 16) >= length) at = 0, run += stride, runs--;
    }
  }
};

// C = A B^T + bias + base, then ReLU if asked. B is packed, and has n rows.
struct Product {
  Matrix a;
  const float* packed;
  int64_t n;
  const float *bias, *base;
  bool relu;
  float *c, *sums;

  // At most ROWS rows of A from row i, with the panels from `begin` to `end`.
  // A is packed in rows if STEP is LINES, and like B if it is 1. Only then may `sums` be given.
  template <int64_t STEP>
  void strip(int64_t i, int64_t height, int64_t begin, int64_t end) const {
    for (int64_t k = 0; k < a.depth; k += DEPTH) {
      alignas(64) float rows[LINES * ROWS];
      const int64_t depth = std::min(DEPTH, a.depth - k);
      for (int64_t r = 0; r < ceil_div(height, 6) * 6; r += STEP == 1 ? LANES : 1)
        if (STEP == 1) {
          const Floats sum = pack_rows(a, i + r, k, depth, rows + r, ROWS);
          for (int64_t j = 0; sums && !begin && j < LANES && r + j < height; j++) sums[i + r + j] += sum[j];
        } else
          pack_row(a.data + (i + std::min(r, height - 1)) * a.row + k, depth, rows + r * STEP);
      const float *first = k ? nullptr : bias, *before = k ? c : base;
      const bool last = k + depth == a.depth;
      Prefetch next(a, last ? i + ROWS : i, last ? 0 : k + DEPTH, (end - begin) * ceil_div(height, 6));
      const float floor = relu && last ? 0 : -INFINITY;
      for (int64_t p = begin; p < end; p++) {
        const float* panel = packed + (k / DEPTH * ceil_div(n, COLUMNS) + p) * LINES * COLUMNS;
        for (int64_t r = 0, j = p * COLUMNS; r < height; r += 6) {
          const int64_t at = (i + r) * n + j;
          const Output to{c + at, n, first ? first + j : ZEROS, before ? before + at : ZEROS,
                          before ? n : 0, floor};
          next.some();
          if (r + 6 <= height && j + COLUMNS <= n)
            tile<STEP>(rows + r * STEP, panel, depth, to);
          else
            edge_tile<STEP>(rows + r * STEP, panel, depth, to, std::min<int64_t>(6, height - r),
                            std::min(COLUMNS, n - j));
        }
      }
    }
  }
};

template <int64_t STEP>
void multiply(const Product product) {
  for_each_strip<LANES, COLUMNS>(product.a.rows, product.a.depth, product.n,
                                 [&](auto... where) { product.strip<STEP>(where...); });
}

}  // namespace

extern "C" {

int64_t matmul_packed_size(int64_t n, int64_t depth) {
  return ceil_div(n, COLUMNS) * ceil_div(depth, DEPTH) * LINES * COLUMNS;
}

void matmul_pack(const float* b, int64_t n, int64_t depth, int64_t row, int64_t inner, float* to) {
  pack({b, n, depth, row, inner}, to);
}

// The sum of each row of A is added to `sums`, if that is given.
void matmul(const float* a, int64_t m, int64_t depth, int64_t row, int64_t inner, const float* packed,
            int64_t n, const float* bias, const float* base, int64_t relu, float* c, float* sums) {
  const Product product{{a, m, depth, row, inner}, packed, n, bias, base, relu != 0, c, sums};
  (inner == 1 && !sums ? multiply<LINES> : multiply<1>)(product);
}

// For each of `count` matrices X [m, n], `steps` times over: X = (a + b G + c G G) X, with G = X X^T.
void newton_schulz(float* matrices, int64_t count, int64_t m, int64_t n, int64_t steps, double a,
                   double b, double c) {
#pragma omp parallel
  {
    const int64_t side = std::max(m, n);
    std::vector<float> packed(matmul_packed_size(side, side)), gram(m * m), factor(m * m);
    const auto product = [&](Matrix left, Matrix right, const float* base, float* to) {
      pack(right, packed.data());
      multiply<LINES>({left, packed.data(), right.rows, nullptr, base, false, to, nullptr});
    };
    const Matrix g{gram.data(), m, m, m, 1}, f{factor.data(), m, m, m, 1};
#pragma omp for
    for (int64_t i = 0; i < count; i++)
      for (int64_t step = 0; step < steps; step++) {
        float* x = matrices + i * m * n;
        product({x, m, n, n, 1}, {x, m, n, n, 1}, nullptr, gram.data());
        product(g, g, nullptr, factor.data());
        for (int64_t j = 0; j < m * m; j++) factor[j] = float(b) * gram[j] + float(c) * factor[j];
        for (int64_t j = 0; j < m; j++) factor[j * m + j] += a;
        product(f, {x, n, m, 1, n}, nullptr, x);
      }
  }
}
}
#endif
