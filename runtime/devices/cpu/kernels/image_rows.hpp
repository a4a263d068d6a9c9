// The vector loops of image_to_tensor(). Float rows are padded, and are read and written in whole vectors.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/core/image.hpp"

namespace ocellus::cpu {

/// The padding after every row, in elements. It is longer than any vector.
inline constexpr int image_row_padding = 64;

/// Gathers bytes from a row at fixed, rising offsets, with one SIMD shuffle for all that lie within 16 bytes.
struct BytePicker {
  struct Group {  // One shuffle: picked[target + i] = row[source + indices[i]].
    std::array<std::uint8_t, 16> indices{};
    int source = 0;
    int target = 0;
  };

  /// No byte at or after `row_bytes` is ever read.
  void plan(const std::vector<int>& offsets, int row_bytes);

  /// The groups that pick the bytes from `first` up to `end`, and perhaps a few more.
  std::span<const Group> groups_for(int first, int end) const;

  std::vector<Group> groups;
  /// The bytes that a group may read: 16, unless the row is shorter.
  int window = 16;
};

void pick_bytes(std::span<const BytePicker::Group> groups, int window, const std::uint8_t* row,
                std::uint8_t* picked);

/// A source row's samples to the left and the right of each output pixel.
struct SampledRow {
  std::array<const std::uint8_t*, 3> left{};
  std::array<const std::uint8_t*, 3> right{};
  /// The interpolation weight of the right sample, or null if it is always 0.
  const float* right_weights = nullptr;
  /// Null when the samples are RGB already.
  const YuvCoefficients* yuv = nullptr;
  int width = 0;
  /// Whether YUV is converted to whole levels. Rows that are rounded are not interpolated.
  bool rounds = false;
};

/// Converts the samples to R, G and B, and interpolates between left and right.
void resample_row(const SampledRow& row, const std::array<float*, 3>& rgb);

/// Rounds each value to a whole level from 0 to 255, with halves going up.
void round_to_levels(float* values, std::int64_t count);

/// out = (upper + share * (lower - upper)) * gain + offset, for exactly `width` values. The mix is clamped to
/// 0..255, which a bicubic filter overshoots.
void blend_rows(const float* upper, const float* lower, float share, float gain, float offset, float* out,
                int width);

}  // namespace ocellus::cpu
