#pragma once

#include "runtime/devices/opencl/layers/epilogue.hpp"

namespace ocellus::opencl {

/// One kernel launch of a convolution with constant weights. A transposed convolution may need several.
class Convolver {
 public:
  /// The offset and the strides of the weights in their tensor, in elements.
  struct WeightLayout {
    std::int64_t first = 0;
    std::int64_t group = 0;
    std::int64_t filter = 0;
    std::int64_t channel = 0;
    std::int64_t tap_y = 0;
    std::int64_t tap_x = 0;
  };

  Convolver(const LayerSpec& spec, const Tensor& weights, const WeightLayout& layout,
            const Geometry& geometry, int groups);
  /// Multiplies rows of `depth` values by a matrix, as a 1x1 convolution.
  static Convolver of_rows(const LayerSpec& spec, const Tensor& matrix, bool transposed, std::int64_t rows,
                           std::int64_t depth);

  const char* name() const { return entry_.name; }
  double flops() const { return flops_; }
  void enqueue(CommandQueue& queue, const Location& input, const StoreArgs& store_args) const;

 private:
  Geometry geometry_;
  KernelEntry entry_;
  WorkGroups groups_;
  Location weights_;
  double flops_;
};

}  // namespace ocellus::opencl
