#pragma once

#include "runtime/devices/cpu/kernels/integer_gemm.hpp"
#include "runtime/devices/cpu/layers/geometry.hpp"

namespace ocellus::cpu {

/// The weights of a convolution whose input and weights both lie on 8-bit grids, ready to be multiplied in
/// integers. Tensors between layers stay f32, so the layers around it need not know.
class IntegerFilters {
 public:
  /// Nothing unless the node is such a convolution, and integers would be faster.
  static std::optional<IntegerFilters> of(const Node& node, const Geometry& geometry, WeightCache& cache);

  /// How many times as fast as in floats, as measured.
  double speed() const { return packing_ == LevelPacking::quads ? 3 : 1.6; }

  /// Before the first multiply(). It takes time, so it waits until no other way has been chosen.
  void pack(const Node& node, const Geometry& geometry, WeightCache& cache);

  /// The 4-byte words that the levels of one pixel take.
  std::int64_t pixel_words() const { return divide_up(channels_, static_cast<std::int64_t>(packing_)); }
  /// The word that stands for padding.
  float zero_word() const;
  /// It writes up to level_padding words after the last pixel.
  void convert_pixels(ConstRows pixels, std::int64_t count, float* words) const;
  void multiply(const GemmRows& words, std::int64_t first_filter, std::int64_t filters,
                const Store& store) const;

 private:
  LevelPacking packing_ = LevelPacking::pairs;
  std::int64_t channels_ = 0;
  /// level = value * scale + shift.
  float scale_ = 1;
  float shift_ = 0;
  Tensor steps_;
  Tensor packed_;
  /// A row of scales and one of offsets, which turn each filter's sum into its result.
  Tensor terms_;
};

}  // namespace ocellus::cpu
