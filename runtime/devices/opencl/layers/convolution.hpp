#pragma once

#include "runtime/devices/opencl/layers/tail.hpp"

namespace ocellus::opencl {

/// One launch of a convolution with constant weights.
class Convolver {
 public:
  /// Where the weights are in their tensor, as distances in elements.
  struct WeightLayout {
    std::int64_t first = 0;
    std::int64_t group = 0;
    std::int64_t filter = 0;
    std::int64_t channel = 0;
    std::int64_t tap_y = 0;
    std::int64_t tap_x = 0;
  };

  Convolver(const Site& site, const Tensor& weights, const WeightLayout& layout, const Geometry& geometry,
            int groups);
  /// Rows of `depth` values times a matrix, which is a convolution with one tap.
  static Convolver of_rows(const Site& site, const Tensor& matrix, bool transposed, std::int64_t rows,
                           std::int64_t depth);

  const char* name() const { return entry_.name; }
  double flops() const { return flops_; }
  void enqueue(CommandQueue& queue, const Location& input, const Outlet& outlet) const;

 private:
  Geometry geometry_;
  Entry entry_;
  Groups groups_;
  Location weights_;
  double flops_;
};

}  // namespace ocellus::opencl
