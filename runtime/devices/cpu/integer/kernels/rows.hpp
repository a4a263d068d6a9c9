// Vector loops over blocks of bytes, and between bytes and f32. A table has one column for each channel. It
// is read in whole vectors, so `max_lanes` values must follow its last row.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

using ByteRows = RowsOf<std::uint8_t>;
using ConstByteRows = RowsOf<const std::uint8_t>;

/// The floats in the widest vector of any instruction set.
inline constexpr std::int64_t max_lanes = 16;

/// The rows of quantize_rows()'s table: byte = round(clamp(x * scale + shift, lowest, highest)) + zero.
enum ByteRow : std::uint8_t { byte_scale, byte_shift, byte_lowest, byte_highest, byte_zero, byte_rows };

void quantize_rows(ConstRows table, ConstRows in, ByteRows out, Extent extent);

/// The same, for swish(x). It is accurate to 2e-5, which is all that a byte needs.
/// The lowest level must be that of the byte 0.
void quantize_swish_rows(ConstRows table, ConstRows in, ByteRows out, Extent extent);

/// (byte - zero) * step. The table has a row of steps, and then one of zeros.
void dequantize_rows(ConstRows table, ConstByteRows in, Rows out, Extent extent);
/// The same, but adds the values to `out`.
void add_dequantized_rows(ConstRows table, ConstByteRows in, Rows out, Extent extent);

/// Replaces each byte with its entry in `table`, which has 256. `out` must not overlap `in`.
void look_up_rows(const std::uint8_t* table, ConstByteRows in, ByteRows out, Extent extent);
void copy_rows(ConstByteRows in, ByteRows out, Extent extent);
/// The largest of one or more blocks, byte by byte. `pitch` is the bytes from one row of a block to the next.
void maximum_of(std::span<const std::uint8_t* const> blocks, std::int64_t pitch, ByteRows out, Extent extent);

}  // namespace ocellus::cpu
