// Multi-head attention over sentences stored without padding. Keys and values share a row:
// [key of every head | value of every head].
//
// A vector's lanes are queries, so a softmax never sums across lanes. The weights cost so little
// that the backward pass finds them again.
#include <vector>

#include "rows.h"
#include "shares.h"

namespace {

#ifdef __AVX512F__
constexpr int64_t LANES = 16, SUMS = 16;  // vectors of sums that the registers hold
#else
constexpr int64_t LANES = 8, SUMS = 12;
#endif

template <int64_t N>
struct Vector {
  typedef float Floats __attribute__((vector_size(N * sizeof(float)), aligned(4), may_alias));
};

// One head's part of a sentence's rows.
struct Rows {
  float* data;
  int64_t count, stride;
  float* operator[](int64_t i) const { return data + i * stride; }
  Rows at(int64_t column) const { return {data + column, count, stride}; }
};

// A number for each key and query: a row for each key, with the queries filled up to whole vectors.
struct Table : Rows {
  std::vector<float> storage;
  void resize(int64_t keys, int64_t queries) {
    count = keys, stride = (queries + LANES - 1) / LANES * LANES;
    storage.resize(count * stride), data = storage.data();
  }
};

// Eight numbers from each of eight rows, written as columns LANES apart. The last row fills up.
inline void transpose(Rows x, int64_t first, float* to) {
  typedef Vector<8>::Floats Eight;
  Eight v[8], w[8];
#pragma GCC unroll 8
  for (int64_t i = 0; i < 8; i++) v[i] = *(Eight*)x[std::min(first + i, x.count - 1)];
#pragma GCC unroll 3
  for (int round = 0; round < 3; round++) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      const Eight a = v[i], b = v[i + 4];
      w[2 * i] = Eight{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
      w[2 * i + 1] = Eight{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) v[i] = w[i];
  }
#pragma GCC unroll 8
  for (int64_t i = 0; i < 8; i++) *(Eight*)(to + i * LANES) = v[i];
}

// The products are not inlined: beside their callers' variables, their pointers spill from registers.
template <int64_t SIZE>
struct Head {
  static constexpr int64_t size = SIZE;
  static float scale() { return 1 / std::sqrt(float(SIZE)); }

  // Asks for the same part of as many rows again, which is about the next sentence.
  static void fetch_next(Rows x) {
    for (int64_t i = x.count; i < 2 * x.count; i++)
      for (int64_t d = 0; d < SIZE; d += 16) __builtin_prefetch(x[i] + d, 0, 2);
  }

  // out[j][i] = x[i] . y[j]
  static void dots(Rows x, Rows y, Rows out) {
    fetch_next(x), fetch_next(y);
    int64_t first = 0;
    for (; first + LANES < x.count; first += 2 * LANES) dots_from<2>(first, x, y, out);
    if (first < x.count) dots_from<1>(first, x, y, out);
  }

  // For VECTORS vectors of queries.
  template <int64_t VECTORS>
  __attribute__((noinline)) static void dots_from(int64_t first, Rows x, Rows y, Rows out) {
    typedef Vector<LANES>::Floats Floats;
    constexpr int64_t KEYS = std::min<int64_t>(8, SUMS / VECTORS);  // scored together
    alignas(64) float columns[VECTORS][SIZE][LANES];
    for (int64_t i = 0; i < VECTORS * LANES; i += 8)
      for (int64_t d = 0; d < SIZE; d += 8) transpose(x.at(d), first + i, columns[i / LANES][d] + i % LANES);
    for (int64_t j = 0; j < y.count; j += KEYS) {
      Floats sums[KEYS * VECTORS] = {};
      const auto key = [&](int64_t k) { return std::min(j + k, y.count - 1); };
      const float* keys[KEYS];
#pragma GCC unroll 8
      for (int64_t k = 0; k < KEYS; k++) keys[k] = y[key(k)];
#pragma GCC unroll 4
      for (int64_t d = 0; d < SIZE; d++)
#pragma GCC unroll 16
        for (int64_t k = 0; k < KEYS * VECTORS; k++) sums[k] += keys[k / VECTORS][d] * *(Floats*)columns[k % VECTORS][d];
#pragma GCC unroll 16
      for (int64_t k = 0; k < KEYS * VECTORS; k++) ((Floats*)(out[key(k / VECTORS)] + first))[k % VECTORS] = sums[k];
    }
  }

  // out[i] = sum over j of weights[i * across + j * along] * y[j]
  __attribute__((noinline)) static void mix(const float* weights, int64_t across, int64_t along, Rows y,
                                            Rows out) {
    constexpr int64_t WIDTH = std::min(LANES, SIZE), VECTORS = SIZE / WIDTH;
    constexpr int64_t ROWS = std::min<int64_t>(8, SUMS / 8 * 8 / VECTORS);
    typedef typename Vector<WIDTH>::Floats Floats;
    fetch_next(y), fetch_next(out);
    for (int64_t i = 0; i < out.count; i += ROWS) {
      Floats sums[ROWS * VECTORS] = {};
      const auto row = [&](int64_t r) { return std::min(i + r, out.count - 1); };
      const float* shares[ROWS];
#pragma GCC unroll 8
      for (int64_t r = 0; r < ROWS; r++) shares[r] = weights + row(r) * across;
      for (int64_t j = 0; j < y.count; j++)
#pragma GCC unroll 16
        for (int64_t k = 0; k < ROWS * VECTORS; k++)
          sums[k] += shares[k / VECTORS][j * along] * ((Floats*)y[j])[k % VECTORS];
#pragma GCC unroll 16
      for (int64_t k = 0; k < ROWS * VECTORS; k++) ((Floats*)out[row(k / VECTORS)])[k % VECTORS] = sums[k];
    }
  }

  // p[j][i] = the softmax over j of q[i] . keys[j], scaled, plus any bias[j][i]
  static void weights(Rows q, Rows keys, Rows bias, bool causal, Rows p) {
    dots(q, keys, p);
    if (bias.data)
      for (int64_t j = 0; j < keys.count; j++)
        for (int64_t i = 0; i < q.count; i++) p[j][i] += bias[j][i] / scale();
    for (int first = 0; first < q.count; first += LANES) {
      float most[LANES], sum[LANES] = {};
      std::fill_n(most, LANES, -INFINITY);
      const auto each = [&](auto work) {
        for (int j = 0; j < keys.count; j++) {
          float* row = p[j] + first;
          const int hidden = causal ? j - first : 0;  // lanes that may not see this key
#pragma omp simd
          for (int i = 0; i < int(LANES); i++) work(row[i], i, i >= hidden);
        }
      };
      each([&](float x, int i, bool seen) { most[i] = seen & (x > most[i]) ? x : most[i]; });
      each([&](float& x, int i, bool seen) {
        sum[i] += x = exp_negative(std::min(x - most[i], 0.f) * scale()) * seen;
      });
      for (float& total : sum) total = 1 / total;
      each([&](float& x, int i, bool) { x *= sum[i]; });
    }
  }

  // d holds the gradient of the weights p, and gets that of the products before the softmax.
  static void through_softmax(Rows p, Rows d) {
    typedef Vector<LANES>::Floats Floats;
    for (int64_t first = 0; first < p.stride; first += LANES) {
      const auto at = [&](Rows table, int64_t j) -> Floats& { return *(Floats*)(table[j] + first); };
      Floats mean = {};
      for (int64_t j = 0; j < p.count; j++) mean += at(p, j) * at(d, j);
      for (int64_t j = 0; j < p.count; j++) at(d, j) = (at(d, j) - mean) * at(p, j) * scale();
    }
  }
};

// Calls work(head, sentence, the head's first column, two tables) for every sentence and head.
template <class Work>
void for_each_head(const int64_t* q_lengths, const int64_t* kv_lengths, int64_t sentences, int64_t width,
                   int64_t heads, Work work) {
  const int64_t share = std::clamp<int64_t>(sentences * heads / omp_get_max_threads() / 4, 1, 4 * heads);
  const auto run = [&](auto head) {
#pragma omp parallel
    {
      Table p, d;
#pragma omp for schedule(dynamic, share)
      for (int64_t task = 0; task < sentences * heads; task++) {
        const int64_t s = task / heads;
        p.resize(kv_lengths[s], q_lengths[s]), d.resize(kv_lengths[s], q_lengths[s]);
        work(head, s, task % heads * head.size, Rows(p), Rows(d));
      }
    }
  };
  if (width == 8 * heads) run(Head<8>());
  if (width == 16 * heads) run(Head<16>());
  if (width == 32 * heads) run(Head<32>());
  if (width == 64 * heads) run(Head<64>());
}

// One head's part of a bias [heads, keys, queries], which may be absent.
Rows square(float* bias, int64_t longest, int64_t head) {
  return {bias ? bias + head * longest * longest : nullptr, longest, longest};
}

}  // namespace

extern "C" {

void attention(float* q, int64_t q_row, float* kv, int64_t kv_row, const int64_t* q_starts,
               const int64_t* q_lengths, const int64_t* kv_starts, const int64_t* kv_lengths,
               int64_t sentences, int64_t width, int64_t heads, int64_t causal, float* bias,
               int64_t longest, float* out) {
  for_each_head(q_lengths, kv_lengths, sentences, width, heads,
                [&](auto head, int64_t s, int64_t at, Rows p, Rows) {
    const auto queries = [&](float* x, int64_t row) { return Rows{x + q_starts[s] * row + at, q_lengths[s], row}; };
    const Rows keys{kv + kv_starts[s] * kv_row + at, kv_lengths[s], kv_row};
    head.weights(queries(q, q_row), keys, square(bias, longest, at / head.size), causal, p);
    head.mix(p.data, 1, p.stride, keys.at(width), queries(out, width));
  });
}

// dq and dkv have the strides of q and kv.
void attention_backward(float* q, int64_t q_row, float* kv, int64_t kv_row, const int64_t* q_starts,
                        const int64_t* q_lengths, const int64_t* kv_starts, const int64_t* kv_lengths,
                        int64_t sentences, int64_t width, int64_t heads, int64_t causal, float* bias,
                        int64_t longest, float* dout, float* dq, float* dkv) {
  for_each_head(q_lengths, kv_lengths, sentences, width, heads,
                [&](auto head, int64_t s, int64_t at, Rows p, Rows d) {
    const auto queries = [&](float* x, int64_t row) { return Rows{x + q_starts[s] * row + at, q_lengths[s], row}; };
    const auto keys = [&](float* x) { return Rows{x + kv_starts[s] * kv_row + at, kv_lengths[s], kv_row}; };
    head.weights(queries(q, q_row), keys(kv), square(bias, longest, at / head.size), causal, p);
    head.dots(queries(dout, width), keys(kv).at(width), d);
    head.through_softmax(p, d);
    head.mix(d.data, 1, d.stride, keys(kv), queries(dq, q_row));
    head.mix(d.data, d.stride, 1, queries(q, q_row), keys(dkv));
    head.mix(p.data, p.stride, 1, queries(dout, width), keys(dkv).at(width));
  });
}
}
