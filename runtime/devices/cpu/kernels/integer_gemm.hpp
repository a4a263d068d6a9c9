// Matrix products of 8-bit values. They are held in 16 bits, where one instruction multiplies and adds two
// pairs exactly. That is as fast as the 8-bit instruction of processors without VNNI, and unlike it never
// saturates.
#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// Whether the instruction set in use has that instruction. The rest is only for when it does.
bool has_integer_gemm();

/// One register fewer is free than in gemm(), and feature maps often have a multiple of 4 pixels.
inline constexpr int integer_tile_rows = 4;

/// Levels are written in whole vectors, so the last row needs this many elements after it.
inline constexpr std::int64_t level_padding = 32;

/// round(x * scale + shift).
void to_levels(ConstRows in, float scale, float shift, RowsOf<std::int16_t> out, Extent extent);

/// Panels as for gemm(), but each row of one holds a pair of neighbouring weights for each column.
struct IntegerWeights {
  const std::int16_t* packed = nullptr;
  std::int64_t pairs = 0;
  /// A column's result is its sum * scale + offset. Both are padded to whole vectors.
  const float* scales = nullptr;
  const float* offsets = nullptr;
};

void integer_gemm(RowsOf<const std::int16_t> levels, const IntegerWeights& weights, const Store& store,
                  Extent extent);

}  // namespace ocellus::cpu
