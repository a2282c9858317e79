// C = A B^T in 8-bit integers, for a B that never changes, on CPUs with AVX2 or AVX-512 VNNI.
//
// Each run of DEPTH numbers in a row has a scale of its own, so rows never affect each other, and
// an outlier costs only its own run its precision.
//
// AVX2 multiplies bytes twice as fast as words only while the sums stay in 16 bits. One such sum
// takes the first two of every four numbers in a run, and another the last two. So the scale also
// keeps the length of either half within NORM, and by Cauchy-Schwarz no finished sum overflows; one
// on the way may wrap around. VNNI needs no such care, but gets the same integers and results.
#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

#include <vector>

#include "lanes.h"
#include "rows.h"
#include "shares.h"

namespace {

constexpr int64_t ROWS = 6, COLUMNS = VECTORS * LANES, DEPTH = 128;
constexpr float NORM = 177;  // rounding adds at most sqrt(DEPTH / 2) / 2, and 181^2 < 2^15
constexpr float MOST = 127;
constexpr int64_t STRIP = 200000;  // bytes of A that meet all of B, and so stay in the cache
enum Activation { NONE, RELU, GELU };

// A run of each of a tile's rows, plus 128: the instructions want one side without a sign.
struct Rows {
  uint8_t values[ROWS][DEPTH];
  float scales[8];
};

// A run of each of COLUMNS rows of B. Sums begin at `start`, which takes the 128 off again.
struct Panel {
  int8_t values[DEPTH / 4][COLUMNS][4];
  int32_t start[COLUMNS];
  float scales[COLUMNS];
};

// Rounds up to DEPTH numbers, each times its `gain`, to bytes. Their scale is NaN if any is not finite.
// AVX2 adds two neighbours' products with saturation, so two WEIGHTS must together be within MOST.
template <bool WEIGHTS>
inline float round_run(const float* from, const float* gain, int64_t count, void* to) {
  alignas(32) float x[DEPTH];
  if (count >= DEPTH)
    for (int i = 0; i < DEPTH; i++) x[i] = from[i] * gain[i];
  else
    for (int i = 0; i < DEPTH; i += 8) {
      const __m256i real = _mm256_cmpgt_epi32(_mm256_set1_epi32(count - i), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
      _mm256_store_ps(x + i, _mm256_maskload_ps(from + i, real) * _mm256_maskload_ps(gain + i, real));
    }
  const auto size = [](__m256 v) { return _mm256_andnot_ps(_mm256_set1_ps(-0.f), v); };
  __m256 sums[4] = {}, tops[4] = {};
#pragma GCC unroll 16
  for (int i = 0; i < DEPTH / 8; i++) {
    const __m256 v = _mm256_loadu_ps(x + 8 * i);
    sums[i % 4] = _mm256_fmadd_ps(v, v, sums[i % 4]);
    tops[i % 4] = _mm256_max_ps(tops[i % 4], size(v));
    if (WEIGHTS) tops[i % 4] = _mm256_max_ps(tops[i % 4], size(v + _mm256_permute_ps(v, 0xb1)));
  }
  __m256 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  sum += _mm256_permute2f128_ps(sum, sum, 1), sum += _mm256_permute_ps(sum, 0xb1);
  __m256 top = _mm256_max_ps(_mm256_max_ps(tops[0], tops[1]), _mm256_max_ps(tops[2], tops[3]));
  top = _mm256_max_ps(top, _mm256_permute2f128_ps(top, top, 1));
  const float longest = std::sqrt(std::max(sum[0], sum[2]));
  const float highest = std::max({top[0], top[1], top[2], top[3]});
  const float scale = std::max({longest * (1 / NORM), highest * (1 / MOST), 1e-18f});
  const auto whole = [=, up = 1 / scale](int i) { return _mm256_cvtps_epi32(_mm256_loadu_ps(x + i) * up); };
  for (int i = 0; i < DEPTH; i += 32) {
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole(i), whole(i + 8)),
                                       _mm256_packs_epi32(whole(i + 16), whole(i + 24)));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i*)to + i / 32, WEIGHTS ? bytes : bytes ^ _mm256_set1_epi8(-128));
  }
  return scale + 0 * (sum[0] + sum[2]);
}

// Two vectors of sums. They are named variables, which compilers keep in registers, and are added
// to in assembly, because compilers reorder the intrinsics until the sums spill.
struct Sums {
  Integers left, right;

  explicit Sums(const int32_t* start) : left(*(const Integers*)start), right(*(const Integers*)(start + LANES)) {}
#ifdef __AVX512VNNI__
  static int32_t start(int32_t first, int32_t second) { return -128 * (first + second); }
  static Integers total(Integers sum) { return sum; }
  void add(const uint8_t* a, const Integers* b) {
    int four;
    std::memcpy(&four, a, 4);
    const Integers x = Integers{} + four;
    asm("vpdpbusd %2, %1, %0" : "+v"(left) : "v"(x), "v"(b[0]));
    asm("vpdpbusd %2, %1, %0" : "+v"(right) : "v"(x), "v"(b[1]));
  }
#else
  static int32_t start(int32_t first, int32_t second) { return uint16_t(-128 * first) | uint32_t(-128 * second) << 16; }
  static Integers total(Integers sum) { return (Integers)_mm256_madd_epi16((__m256i)sum, _mm256_set1_epi16(1)); }
  void add(const uint8_t* a, const Integers* b) {
    Integers x, product;
    asm("vbroadcastss %4, %2; vpmaddubsw %5, %2, %3; vpmaddubsw %6, %2, %2\n\t"
        "vpaddw %3, %0, %0; vpaddw %2, %1, %1"
        : "+x"(left), "+x"(right), "=&x"(x), "=&x"(product)
        : "m"(*(const uint8_t(*)[4])a), "x"(b[0]), "x"(b[1]));
  }
#endif
  void add_to(float* c, float a_scale, const float* b_scales) const {
    const auto one = [&](Integers sum, int64_t j) {
      *(Floats*)(c + j) += __builtin_convertvector(total(sum), Floats) * *(const Floats*)(b_scales + j) * a_scale;
    };
    one(left, 0), one(right, LANES);
  }
};

// Row R of a tile, which does nothing if the tile is lower than that.
template <int64_t R, int64_t HEIGHT>
struct Row {
  Sums first, second;

  explicit Row(const Panel& b) : first(b.start), second(b.start + COLUMNS - 2 * LANES) {}
  void add(const uint8_t* a, const Integers* b) {
    if (R < HEIGHT) first.add(a + R * DEPTH, b);
    if (R < HEIGHT && VECTORS == 4) second.add(a + R * DEPTH, b + 2);
  }
  void add_to(float* c, const Rows& a, const Panel& b) const {
    if (R < HEIGHT) first.add_to(c + R * COLUMNS, a.scales[R], b.scales);
    if (R < HEIGHT && VECTORS == 4) second.add_to(c + R * COLUMNS + 2 * LANES, a.scales[R], b.scales + 2 * LANES);
  }
};

// Adds a tile's product to c [HEIGHT, COLUMNS]. For each cache line of B that it reads, it asks for
// `pace` more bytes from `ahead` on.
template <int64_t HEIGHT>
__attribute__((noinline, flatten)) void tile(const Rows* a, const Panel* b, int64_t depth, const char* ahead,
                                             int64_t pace, float* c) {
  for (; depth > 0; depth -= DEPTH, a++, b++) {
    Row<0, HEIGHT> r0(*b); Row<1, HEIGHT> r1(*b); Row<2, HEIGHT> r2(*b);
    Row<3, HEIGHT> r3(*b); Row<4, HEIGHT> r4(*b); Row<5, HEIGHT> r5(*b);
    const Integers* y = (const Integers*)b->values;
    const uint8_t *x = a->values[0], *end = x + std::min(depth, DEPTH);
    do {
      for (int line = 0; line < COLUMNS / 16; line++) __builtin_prefetch(ahead += pace, 0, 2);
      r0.add(x, y), r1.add(x, y), r2.add(x, y), r3.add(x, y), r4.add(x, y), r5.add(x, y);
      y += VECTORS;
    } while ((x += 4) < end);
    asm("" : "+r"(c));  // or the compiler gives c the registers that the sums need
    r0.add_to(c, *a, *b), r1.add_to(c, *a, *b), r2.add_to(c, *a, *b);
    r3.add_to(c, *a, *b), r4.add_to(c, *a, *b), r5.add_to(c, *a, *b);
  }
}

constexpr decltype(&tile<1>) TILES[] = {tile<1>, tile<2>, tile<3>, tile<4>, tile<5>, tile<6>};

// By the usual formula with tanh.
inline float gelu(float x) {
  const float e = exp_negative(-std::abs(x * (1.59576912f + .0713548163f * x * x)));
  return x * (x < 0 ? e : 1) / (1 + e);
}

// A as a matrix whose rows are `row` floats apart. Calling it finds the run at column k of row i.
struct Matrix {
  const float* data;
  int64_t row;
  const float* operator()(int64_t i, int64_t k) const { return data + i * row + k; }
};

// A as the square patches of channels-last images with a border of zeros. No run may span two pixels.
struct Patches {
  const float* data;
  int height, width, channels, size, stride;
  int along(int side) const { return (side - 1) / stride + 1; }
  const float* operator()(int64_t i, int k) const {
    static const float ZEROS[DEPTH] = {};
    const int64_t line = i / along(width), tap = k / channels;
    const int y = line % along(height) * stride + tap / size - size / 2;
    const int x = i % along(width) * stride + tap % size - size / 2;
    if (y < 0 || y >= height || x < 0 || x >= width) return ZEROS;
    return data + ((line / along(height) * height + y) * width + x) * channels + k % channels;
  }
};

// C = activation((A * gain) B^T + bias + base), where B has n rows. `base` may be c.
template <class Source>
struct Product {
  Source a;
  const float* gain;
  int64_t depth;
  const Panel* b;
  int64_t n;
  const float *bias, *base;
  int64_t activation;
  float* c;

  // For m rows of A. Threads take strips of them, or where there are too few of those, parts of B.
  void run(int64_t m) const {
    const int64_t threads = std::max<int64_t>(m, 8) * depth * n > 400000 ? omp_get_max_threads() : 1;
    const int64_t tiles = ceil_div(m, ROWS), panels = ceil_div(n, COLUMNS);
    int64_t strips = ceil_div(tiles, std::clamp<int64_t>(STRIP / depth / ROWS, 8, 32)), parts = 1;
    if (strips >= threads)
      strips = std::min(tiles, ceil_div(strips, threads) * threads);
    else
      parts = std::min(panels, threads);
#pragma omp parallel for schedule(dynamic) if (threads > 1)
    for (int64_t task = 0; task < strips * parts; task++) {
      const int64_t s = task / parts, part = task % parts;
      strip(tiles * s / strips * ROWS, std::min(m, tiles * (s + 1) / strips * ROWS), panels * part / parts,
            panels * (part + 1) / parts);
    }
  }

  // Rows `first` to `last` of A, with the panels from `begin` to `end`.
  void strip(int64_t first, int64_t last, int64_t begin, int64_t end) const {
    const int64_t runs = ceil_div(depth, DEPTH), tiles = ceil_div(last - first, ROWS);
    static thread_local std::vector<Rows> room;
    if (int64_t(room.size()) < tiles * runs) room.resize(tiles * runs);
    Rows* rows = room.data();
    for (int64_t i = 0; i < last - first; i++)
      for (int64_t run = 0, k = 0; run < runs; run++, k += DEPTH) {
        Rows& to = rows[i / ROWS * runs + run];
        to.scales[i % ROWS] = round_run<false>(a(first + i, k), gain + k, depth - k, to.values[i % ROWS]);
      }
    const int64_t share = runs * sizeof(Panel) / tiles, pace = ceil_div(68, tiles);  // of the next panel
    for (int64_t p = begin; p < end; p++)
      for (int64_t t = 0, i = first; t < tiles; t++, i += ROWS) {
        const int64_t height = std::min(ROWS, last - i), j = p * COLUMNS;
        alignas(64) float sums[ROWS * COLUMNS] = {};
        for (int64_t r = 0; r < height; r++)
          for (int64_t k = 0; k < COLUMNS; k += 16) {
            __builtin_prefetch(c + (i + r) * n + j + k);
            if (base) __builtin_prefetch(base + (i + r) * n + j + k);
          }
        TILES[height - 1](rows + t * runs, b + p * runs, depth, (const char*)(b + (p + 1) * runs) + t * share, pace, sums);
        j + COLUMNS <= n ? finish(sums, i, height, j, COLUMNS) : finish(sums, i, height, j, n - j);
      }
  }

  __attribute__((always_inline)) void finish(float* sums, int64_t i, int64_t height, int64_t j, int64_t width) const {
    for (int64_t at = i * n + j; height--; at += n, sums += COLUMNS) {
      const auto each = [=](float* to, auto value) {
#pragma omp simd
        for (int64_t k = 0; k < width; k++) to[k] = value(sums[k], k);
      };
      if (bias) each(sums, [from = bias + j](float y, int64_t k) { return y + from[k]; });
      if (base) each(sums, [from = base + at](float y, int64_t k) { return y + from[k]; });
      if (activation == NONE) each(c + at, [](float y, int64_t) { return y; });
      if (activation == RELU) each(c + at, [](float y, int64_t) { return y < 0 ? 0 : y; });
      if (activation == GELU) each(c + at, [](float y, int64_t) { return gelu(y); });
    }
  }
};

}  // namespace

extern "C" {

int64_t int8_packed_size(int64_t n, int64_t depth) {
  return ceil_div(n, COLUMNS) * ceil_div(depth, DEPTH) * sizeof(Panel);
}

// B is contiguous, and `to` is zero on entry.
void int8_pack(const float* b, const float* gain, int64_t n, int64_t depth, Panel* to) {
  const int64_t runs = ceil_div(depth, DEPTH);
#pragma omp parallel for schedule(static, COLUMNS)
  for (int64_t i = 0; i < n; i++)
    for (int64_t run = 0, k = 0, j = i % COLUMNS; run < runs; run++, k += DEPTH) {
      Panel& panel = to[i / COLUMNS * runs + run];
      int8_t bytes[DEPTH / 4][4];
      int32_t first = 0, second = 0;
      panel.scales[j] = round_run<true>(b + i * depth + k, gain + k, depth - k, bytes);
      for (int64_t step = 0; step < DEPTH / 4; step++) {
        std::memcpy(panel.values[step][j], bytes[step], 4);
        first += bytes[step][0] + bytes[step][1], second += bytes[step][2] + bytes[step][3];
      }
      panel.start[j] = Sums::start(first, second);
    }
}

void int8_matmul(const float* a, int64_t m, int64_t row, const float* gain, int64_t depth, const Panel* b,
                 int64_t n, const float* bias, const float* base, int64_t activation, float* c) {
  Product<Matrix>{{a, row}, gain, depth, b, n, bias, base, activation, c}.run(m);
}

void int8_convolution(const float* x, int64_t images, int64_t height, int64_t width, int64_t size,
                      int64_t stride, const float* gain, int64_t depth, const Panel* b, int64_t n,
                      const float* bias, const float* base, int64_t activation, float* c) {
  const Patches a{x, int(height), int(width), int(depth / size / size), int(size), int(stride)};
  Product<Patches>{a, gain, depth, b, n, bias, base, activation, c}.run(images * a.along(height) * a.along(width));
}
}
#endif
