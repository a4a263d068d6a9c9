// Constant weights, packed for the integer GEMM.
#pragma once

#include <optional>
#include <span>

#include "ocellus/device.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"

namespace ocellus::cpu {

/// The fastest packing that holds these weights, which are i16 of [filters, ...]. It is empty if f32 is
/// faster on this processor, or if a sum could overflow 32 bits.
std::optional<Packing> packing_for(const Tensor& levels);

/// Reorders [filters, channels, taps...] to [filters, taps..., channels].
Tensor with_channels_last(const Tensor& levels);

class IntegerMatrix {
 public:
  struct Layout {
    /// The runs that a filter's weights are divided into, as in LevelRows.
    std::int64_t runs = 1;
    /// Each group of filters starts a new panel.
    std::int64_t groups = 1;
  };

  /// `levels` is i16, of [filters, channels, taps...] or [filters, depth].
  IntegerMatrix(const Tensor& levels, Packing packing, Layout layout, WeightCache& cache);

  Packing packing() const { return packing_; }
  std::int64_t filters() const { return static_cast<std::int64_t>(sums_.size()); }
  std::int64_t run_words() const { return run_words_; }
  std::size_t byte_size() const { return packed_.byte_size(); }
  /// Writes each filter's offset for a SumStore, for inputs in which the byte `input_zero` stands for 0.
  void offsets(int input_zero, std::int32_t* out) const;
  /// Multiplies by filters of one group, the first of which starts a panel. `store` starts at that filter.
  void multiply(const LevelRows& left, std::int64_t first_filter, std::int64_t filters,
                const SumStore& store) const;

 private:
  Packing packing_;
  int input_offset_;
  std::int64_t group_filters_;
  std::int64_t run_words_ = 0;
  Tensor packed_;
  /// Each filter's sum of weights.
  Tensor sums_;
};

/// The sum of each filter's weights, as i32.
Tensor filter_sums(const Tensor& levels, WeightCache& cache);

}  // namespace ocellus::cpu
