// Matrix products of 8-bit values. They are held in 16 bits, where one instruction multiplies and adds two
// pairs exactly. That is as fast as the 8-bit instruction of processors without VNNI, and unlike it never
// saturates.
#pragma once

#include "runtime/devices/cpu/kernels/gemm.hpp"

namespace ocellus::cpu {

/// Whether the instruction set in use has that instruction. The rest is only for when it does.
bool has_integer_gemm();

/// Levels are written in whole vectors, so the last row needs this many words after it.
inline constexpr std::int64_t level_padding = 16;

/// round(x * scale + shift), two to each word of `out`.
void to_levels(ConstRows in, float scale, float shift, Rows out, Extent extent);

/// As gemm(), but each word of both operands is a pair of levels. A column's result is its sum * scale +
/// offset, from the two rows of `terms`, which are padded to whole vectors.
void integer_gemm(const GemmRows& left, const float* packed, ConstRows terms, std::int64_t columns,
                  const Store& store);

}  // namespace ocellus::cpu
