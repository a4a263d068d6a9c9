#pragma once

#include "runtime/devices/cpu/kernels/integer_gemm.hpp"
#include "runtime/devices/cpu/layers/geometry.hpp"

namespace ocellus::cpu {

/// The weights of a convolution whose input and weights are both quantised to 8 bits, prepared for integer
/// GEMM. Tensors between layers stay f32, so neighbouring layers are unaffected. A level is the integer that
/// a quantised value stands for.
class IntegerFilters {
 public:
  /// Returns nullopt unless the node is such a convolution and integer GEMM would be faster.
  static std::optional<IntegerFilters> of(const Node& node, const Geometry& geometry, WeightCache& cache);

  /// The measured speed-up over f32.
  double speed() const { return packing_ == LevelPacking::quads ? 3 : 1.6; }

  /// Must be called before the first multiply(). Packing is slow, so it is put off until direct convolution
  /// has been chosen.
  void pack(const Node& node, const Geometry& geometry, WeightCache& cache);

  /// The number of 4-byte words that hold the levels of one pixel.
  std::int64_t pixel_words() const { return divide_up(channels_, static_cast<std::int64_t>(packing_)); }
  /// A word filled with the level of zero, for padding.
  float zero_word() const;
  /// Converts pixels to levels. It may write up to level_padding words after the last pixel.
  void convert_pixels(ConstRows pixels, std::int64_t count, float* words) const;
  void multiply(const GemmRows& words, std::int64_t first_filter, std::int64_t filters,
                const Store& store) const;

 private:
  LevelPacking packing_ = LevelPacking::pairs;
  std::int64_t channels_ = 0;
  /// level = value * scale + shift.
  float scale_ = 1;
  float shift_ = 0;
  Tensor steps_;  ///< Each filter's quantisation step.
  Tensor packed_;
  /// A row of scales and one of offsets, which turn each filter's sum into its result.
  Tensor terms_;
};

}  // namespace ocellus::cpu
