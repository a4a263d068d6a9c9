// Matrix multiplication of 8-bit quantised values (levels), without saturation.
#pragma once

#include "runtime/devices/cpu/kernels/gemm.hpp"

namespace ocellus::cpu {

/// How levels are packed into the 4-byte words that one instruction multiplies and adds. An enumerator's
/// value is the number of levels per word.
enum class LevelPacking : std::uint8_t {
  /// Two 16-bit levels. Without VNNI this is nearly as fast as the 8-bit instruction, which saturates.
  pairs = 2,
  /// For VNNI: unsigned bytes on the left, and signed ones in the weights.
  quads = 4,
};

/// Whether the instruction set in use supports this packing. Call the functions below only if it does.
bool has_integer_gemm(LevelPacking packing);

/// Levels are written in whole vectors, so the last row needs this many words after it.
inline constexpr std::int64_t level_padding = 16;

/// round(x * scale + shift), packed into the words of `out`.
void to_levels(LevelPacking packing, ConstRows in, float scale, float shift, Rows out, Extent extent);

/// As gemm(), but on words of levels. A column's result is its sum * scale + offset, from the two rows of
/// `terms`, which are padded to whole vectors.
void integer_gemm(LevelPacking packing, const GemmRows& left, const float* packed, ConstRows terms,
                  std::int64_t columns, const Store& store);

}  // namespace ocellus::cpu
