// Multi-head attention for one step of decoding, in which each query has keys of its own.
// Keys and values share a row: [key of every head | value of every head].
#include <vector>

#include "rows.h"

namespace {

constexpr int64_t GROUP = 8;  // keys scored together

typedef float Lanes __attribute__((vector_size(GROUP * sizeof(float)), aligned(4), may_alias));

// Lane j of the result is the sum of the lanes of v[j].
inline Lanes sum_each(const Lanes* v) {
  auto pairs = [](Lanes a, Lanes b) {
    return Lanes{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} +
           Lanes{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
  };
  const Lanes a = pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
  const Lanes b = pairs(pairs(v[4], v[5]), pairs(v[6], v[7]));
  return Lanes{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]} +
         Lanes{a[4], a[5], a[6], a[7], b[4], b[5], b[6], b[7]};
}

// One head, VECTORS * 8 wide. `row(j)` is the address of that head in the j-th row attended to.
template <int64_t VECTORS>
struct Head {
  static constexpr int64_t SIZE = VECTORS * GROUP;
  static float scale() { return 1 / std::sqrt(float(SIZE)); }

  // out[j] = x . row(j). The last group is filled up with copies of out[n - 1].
  template <class Rows>
  static void dots(const float* x, Rows row, int64_t n, float* out) {
    for (int64_t first = 0; first < n; first += GROUP) {
      Lanes sums[GROUP];
      for (int64_t j = 0; j < GROUP; j++) {
        const Lanes* y = (const Lanes*)row(std::min(first + j, n - 1));
        sums[j] = ((const Lanes*)x)[0] * y[0];
        for (int64_t v = 1; v < VECTORS; v++) sums[j] += ((const Lanes*)x)[v] * y[v];
      }
      *(Lanes*)(out + first) = sum_each(sums);
    }
  }

  // out = sum over j of weights[j] * row(j).
  template <class Rows>
  static void mix(const float* weights, Rows row, int64_t n, float* out) {
    Lanes sum[VECTORS] = {};
    for (int64_t j = 0; j < n; j++)
      for (int64_t v = 0; v < VECTORS; v++) sum[v] += weights[j] * ((const Lanes*)row(j))[v];
    for (int64_t v = 0; v < VECTORS; v++) ((Lanes*)out)[v] = sum[v];
  }

  // p = softmax(q . keys, scaled, plus any bias), with zeros after it up to a whole group.
  template <class Rows>
  static void weights(const float* q, Rows key, const float* bias, int64_t n, float* p) {
    dots(q, key, n, p);
    const int count = n, padded = (n + GROUP - 1) / GROUP * GROUP;
    if (bias)
      for (int j = 0; j < padded; j++) p[j] += bias[std::min(j, count - 1)] / scale();
    float most = p[0], sum = 0;
#pragma omp simd reduction(max : most)
    for (int j = 0; j < padded; j++) most = p[j] > most ? p[j] : most;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < padded; j++) sum += p[j] = exp_negative((p[j] - most) * scale()) * (j < count);
    const float inverse = 1 / sum;
    for (int j = 0; j < padded; j += GROUP) *(Lanes*)(p + j) *= inverse;
  }
};

template <class Work>
void for_head_size(int64_t size, Work work) {
  if (size == 8) work(Head<1>());
  if (size == 16) work(Head<2>());
  if (size == 32) work(Head<4>());
  if (size == 64) work(Head<8>());
}

bool all_below(const int64_t* values, int64_t n, int64_t end) {
  int64_t outside = 0;
#pragma omp simd reduction(| : outside)
  for (int64_t i = 0; i < n; i++) outside |= (values[i] < 0) | (values[i] >= end);
  return !outside;
}

}  // namespace

extern "C" {

// Query r attends to the rows index[r, :lengths[r]] of kv. Returns 0, with nothing done, if an
// index or a length is out of range. A bias is [heads, index_row].
int64_t attention_step(const float* q, int64_t q_row, const float* kv, int64_t kv_rows,
                       const int64_t* index, int64_t index_row, const int64_t* lengths, int64_t rows,
                       int64_t width, int64_t heads, const float* bias, float* out) {
  if (!all_below(index, rows * index_row, kv_rows) || !all_below(lengths, rows, index_row + 1)) return 0;
  for_head_size(width / heads, [&](auto head) {
#pragma omp parallel
    {
      std::vector<float> p(index_row + GROUP);
#pragma omp for
      for (int64_t r = 0; r < rows; r++)
        for (int64_t at = 0; at < width; at += head.SIZE) {
          auto key = [=](int64_t j) { return kv + index[r * index_row + j] * 2 * width + at; };
          const float* own = bias ? bias + at / head.SIZE * index_row : nullptr;
          head.weights(q + r * q_row + at, key, own, lengths[r], p.data());
          head.mix(p.data(), [=](int64_t j) { return key(j) + width; }, lengths[r], out + r * width + at);
        }
    }
  });
  return 1;
}
}
