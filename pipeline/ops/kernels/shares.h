// How threads divide a matrix product. No result depends on it.
#pragma once
#ifdef _OPENMP
#include <omp.h>
#else
inline int omp_in_parallel() { return 0; }
inline int omp_get_max_threads() { return 1; }
#endif

#include <algorithm>
#include <cstdint>

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Covers A B^T by calling work(first row of A, height, first panel of B, end panel), with at most
// three bands of BAND rows at a time. A panel is COLUMNS rows of B.
//
// Threads take even shares as they come free, since a machine's cores are seldom equally fast.
// Where A has too few rows to share, each thread gets panels of its own.
template <int64_t BAND, int64_t COLUMNS, class Work>
void for_each_strip(int64_t rows, int64_t depth, int64_t columns, Work work) {
  const int64_t threads = rows * depth * columns > 200000 && !omp_in_parallel() ? omp_get_max_threads() : 1;
  const int64_t bands = ceil_div(rows, BAND), panels = ceil_div(columns, COLUMNS);
  int64_t groups = ceil_div(columns, 512);  // of panels, which stay in the cache together
  if (rows < 3 * BAND * threads) groups = std::min(panels, ceil_div(groups, threads) * threads);
  const int64_t total = groups * bands;
  const int64_t shares = threads == 1 ? 1 : threads * std::clamp<int64_t>(total / threads / 9, 1, 16);
#pragma omp parallel for schedule(dynamic) if (threads > 1)
  for (int64_t share = 0; share < shares; share++)
    for (int64_t at = total * share / shares, end = total * (share + 1) / shares; at < end;) {
      const int64_t group = at / bands, i = at % bands * BAND;
      const int64_t height = std::min({3 * BAND, rows - i, (end - at) * BAND});
      work(i, height, panels * group / groups, panels * (group + 1) / groups);
      at += ceil_div(height, BAND);
    }
}
