// What is done to a row of logits: the training loss with its gradient, and the best words.
#include <vector>

#include "rows.h"

namespace {

// Turns a row of logits into probabilities, and returns its loss.
float softmax_loss(float* row, int64_t words, int64_t label, const float* spread, float confidence) {
  const float most = largest(row, words), right = row[label];
  float sum = 0, smooth = 0;
#pragma omp simd reduction(+ : sum, smooth)
  for (int64_t j = 0; j < words; j++) {
    smooth += row[j] * spread[j];
    sum += row[j] = exp_negative(row[j] - most);
  }
  const float inverse = 1 / sum;
#pragma omp simd
  for (int64_t j = 0; j < words; j++) row[j] *= inverse;
  return most + std::log(sum) - smooth - confidence * right;
}

}  // namespace

extern "C" {

// Replaces each row of logits by the gradient of its loss. The target distribution is `spread`
// plus `confidence` on the label. Label 0 is padding.
void cross_entropy(float* logits, int64_t rows, int64_t words, const int64_t* labels, const float* spread,
                   double confidence, float* losses) {
#pragma omp parallel for schedule(dynamic, 8)
  for (int64_t r = 0; r < rows; r++) {
    float* row = logits + r * words;
    if (!labels[r]) {
      std::fill_n(row, words, losses[r] = 0);
      continue;
    }
    losses[r] = softmax_loss(row, words, labels[r], spread, confidence);
#pragma omp simd
    for (int64_t j = 0; j < words; j++) row[j] -= spread[j];
    row[labels[r]] -= confidence;
  }
}

// The same for rows that come in twos, adding weight * (KL(p || q) + KL(q || p)) for each two.
// With logits a and b, that sum is (p - q) . (a - b).
void twin_cross_entropy(float* logits, int64_t rows, int64_t words, const int64_t* labels,
                        const float* spread, double confidence, float* losses, double weight) {
#pragma omp parallel
  {
    std::vector<float> buffer(words);
    float *gap = buffer.data(), w = weight;
#pragma omp for schedule(dynamic, 4)
    for (int64_t r = 0; r < rows; r += 2) {
      float *p = logits + r * words, *q = p + words;
      if (!labels[r]) {
        std::fill_n(p, 2 * words, losses[r] = losses[r + 1] = 0);
        continue;
      }
#pragma omp simd
      for (int64_t j = 0; j < words; j++) gap[j] = p[j] - q[j];
      losses[r] = softmax_loss(p, words, labels[r], spread, confidence);
      losses[r + 1] = softmax_loss(q, words, labels[r], spread, confidence);
      const float under_p = dot(p, gap, words), under_q = dot(q, gap, words);
      losses[r] += w * (under_p - under_q);
#pragma omp simd
      for (int64_t j = 0; j < words; j++) {
        const float apart = p[j] - q[j];
        p[j] += w * (p[j] * (gap[j] - under_p) + apart) - spread[j];
        q[j] -= w * (q[j] * (gap[j] - under_q) + apart) + spread[j];
      }
      p[labels[r]] -= confidence, q[labels[r]] -= confidence;
    }
  }
}

// The k likeliest words from `first` on, best first, and their log-probabilities among all words.
void best_words(const float* logits, int64_t rows, int64_t words, int64_t first, int64_t k, float* scores,
                int64_t* best) {
  constexpr int64_t RUN = 64;  // a run with nothing above the k-th best so far is passed over whole
#pragma omp parallel for schedule(dynamic, 8)
  for (int64_t r = 0; r < rows; r++) {
    const float* row = logits + r * words;
    float* score = scores + r * k;
    int64_t* word = best + r * k;
    std::fill_n(score, k, -INFINITY), std::fill_n(word, k, first);
    for (int64_t start = first; start < words; start += RUN) {
      const int64_t end = std::min(start + RUN, words);
      const float bar = score[k - 1];
      int above = 0;
#pragma omp simd reduction(| : above)
      for (int64_t j = start; j < end; j++) above |= row[j] > bar;
      for (int64_t j = start; above && j < end; j++) {
        if (!(row[j] > score[k - 1])) continue;
        int64_t at = k - 1;
        for (; at && row[j] > score[at - 1]; at--) score[at] = score[at - 1], word[at] = word[at - 1];
        score[at] = row[j], word[at] = j;
      }
    }
    const float most = std::max(score[0], largest(row, first));
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < words; j++) sum += exp_negative(row[j] - most);
    for (int64_t i = 0; i < k; i++) score[i] -= most + std::log(sum);
  }
}
}
