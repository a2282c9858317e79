// The vectors of the integer products.
#pragma once
#include <cstdint>

// A tile is 6 rows of VECTORS sums, which fills three quarters of the registers.
#ifdef __AVX512VNNI__
constexpr int64_t LANES = 16, VECTORS = 4;
#else
constexpr int64_t LANES = 8, VECTORS = 2;
#endif
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int Integers __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
