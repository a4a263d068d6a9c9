// Matrix multiplication of 8-bit quantised values (levels). The sums are exact: no product saturates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/devices/cpu/integer/kernels/rows.hpp"

namespace ocellus::cpu {

/// How levels are packed into the 4-byte words that one instruction multiplies and adds. An enumerator's
/// value is the number of levels in a word.
enum class Packing : std::uint8_t {
  /// Two 16-bit levels. AVX2's instruction for bytes is a sixth faster, but it saturates.
  pairs = 2,
  /// Four bytes, for VNNI and NEON's dot products. The weights are signed.
  quads = 4,
};

inline constexpr std::int64_t word_bytes = 4;
inline std::int64_t level_bytes(Packing packing) { return word_bytes / static_cast<std::int64_t>(packing); }
inline std::int64_t words_for(Packing packing, std::int64_t levels) {
  return (levels * level_bytes(packing) + word_bytes - 1) / word_bytes;
}

/// The packings that are faster than f32 on this processor.
struct DotProducts {
  bool pairs = false;
  bool quads = false;
  /// What load_levels() subtracts from each byte of a quad: 128 if the instruction takes signed bytes.
  int quad_offset = 0;
  /// How many times as fast as pairs the quads are.
  double quad_speed = 1;
};

DotProducts dot_products();

/// The bytes that must be readable after the last row of a left operand.
inline constexpr std::int64_t level_padding_bytes = 64;

/// Converts bytes to the levels of a left operand. The pitch of `out` is in bytes.
void load_levels(Packing packing, ConstByteRows in, RowsOf<std::byte> out, Extent extent);

/// The left operand. A row is made of runs of adjacent levels, such as the lines of a convolution's window.
/// A run may start at any byte, and the weights are 0 for the part of its last word that lies beyond it.
struct LevelRows {
  static constexpr std::int64_t one_run[] = {0};

  const std::byte* data = nullptr;
  /// This and the offsets below are in bytes.
  std::int64_t pitch = 0;
  std::int64_t count = 0;
  std::int64_t run_words = 0;
  /// Where each run starts within a row.
  std::span<const std::int64_t> runs = one_run;
  /// Where each row starts, if they are not evenly spaced.
  const std::int64_t* row_starts = nullptr;

  std::int64_t words() const { return run_words * std::ssize(runs); }
  LevelRows part(std::int64_t first, std::int64_t rows) const {
    return row_starts != nullptr ? LevelRows{data, pitch, rows, run_words, runs, row_starts + first}
                                 : LevelRows{data + first * pitch, pitch, rows, run_words, runs};
  }
};

/// Where a kernel's sums go, and what is done to them in registers: (sum + offset) * scale + bias. The arrays
/// have one value for each column, and are read in whole vectors.
struct SumStore {
  enum class Type : std::uint8_t {
    /// i32, with no scale or bias.
    sums,
    floats,
    /// Rounded and saturated. Without limits, the values must fit 32 bits.
    bytes,
  };

  Type type = Type::floats;
  std::byte* out = nullptr;
  std::int64_t pitch = 0;                 ///< In elements.
  const std::int32_t* offsets = nullptr;  ///< May be null.
  const float* scales = nullptr;
  const float* biases = nullptr;
  /// Limits for bytes, or null.
  const float* lowest = nullptr;
  const float* highest = nullptr;

  std::int64_t element_bytes() const { return type == Type::bytes ? 1 : word_bytes; }
  SumStore from(std::int64_t row, std::int64_t column = 0) const {
    const auto moved = [column](const auto* values) { return values != nullptr ? values + column : nullptr; };
    return {type,          out + (row * pitch + column) * element_bytes(),
            pitch,         moved(offsets),
            moved(scales), moved(biases),
            moved(lowest), moved(highest)};
  }
};

/// Weights as a dense [columns, runs, run_length].
struct LevelMatrix {
  const std::int16_t* data = nullptr;
  std::int64_t columns = 0;
  std::int64_t runs = 1;
  std::int64_t run_length = 0;
};

std::int64_t packed_bytes(Packing packing, const LevelMatrix& matrix);
/// Packs into the panels of gemm(), with a word in the place of each float.
void pack_levels(Packing packing, const LevelMatrix& matrix, std::byte* packed);

/// Multiplies by the `columns` whose panels start at `packed`. Sums wrap around at 32 bits. What follows each
/// panel in memory is prefetched.
void integer_gemm(Packing packing, const LevelRows& left, const std::byte* packed, std::int64_t columns,
                  const SumStore& store);

}  // namespace ocellus::cpu
