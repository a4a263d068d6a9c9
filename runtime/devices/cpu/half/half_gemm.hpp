// Matrix multiplication in NEON's f16 arithmetic, which has twice the lanes of f32. Its results are f32.
#pragma once

#include <cstdint>

#include "runtime/devices/cpu/kernels/gemm.hpp"

namespace ocellus::cpu {

/// The bits of an f16 value.
using Half = std::uint16_t;
using HalfRows = RowsOf<const Half>;

/// A panel of weights starts with an f32 scale for each of its columns, and then has its rows in f16. The
/// last panel is padded to the full width.
inline constexpr std::int64_t half_panel_width = 16;
inline constexpr std::int64_t half_panel_header = half_panel_width * sizeof(float) / sizeof(Half);
inline std::int64_t half_panel_size(std::int64_t depth) {
  return half_panel_header + depth * half_panel_width;
}

/// How many consecutive products are added in f16, before their sum is added to an f32 total. Rounding errors
/// grow with the square root of this length, and are about 0.1% of a typical result.
inline constexpr std::int64_t half_sum_length = 128;

/// Whether the processor has f16 arithmetic. Call the functions below only if it does.
bool has_half_arithmetic();

/// Rounds values to f16. Returns the largest magnitude among the results, or NaN if one of them is NaN.
float to_halves(ConstRows in, RowsOf<Half> out, Extent extent);

/// As gemm(), but it reads the left operand from `halves`, which takes the place of `left.rows`.
void half_gemm(const GemmRows& left, HalfRows halves, const Half* panels, std::int64_t columns,
               const Store& store);

}  // namespace ocellus::cpu
