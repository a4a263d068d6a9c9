// The sliding window that convolution and pooling share.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

enum class AutoPad : std::uint8_t { none, same_upper, same_lower };

/// How a convolution or a pooling slides over the spatial axes. An empty list means strides and dilations of
/// 1 and no padding; a convolution's kernel size comes from its weights.
struct Window {
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
  AutoPad auto_pad = AutoPad::none;
  /// Pooling only: round the output size up, so that the last window may extend beyond the end padding. A
  /// window that would start in that padding is left out.
  bool ceil = false;

  void fields(Fields& field);
  /// A copy with every list filled in and automatic padding made explicit, for an input of this spatial size.
  Window resolved(const Shape& input_size, const Shape& kernel_size) const;
  /// A copy with strides, dilations and padding filled in and checked, for this many spatial axes.
  Window filled(std::size_t axes) const;
  /// How many windows fit along each axis.
  std::vector<Dimension> output_size(const std::vector<Dimension>& input_size,
                                     const std::vector<Dimension>& kernel_size) const;
  /// The dilated size of a kernel along an axis. Call it on the result of filled().
  std::int64_t extent(std::size_t axis, std::int64_t kernel_size) const;
};

/// A table of the input offsets (taps) that a resolved window reads, for the reference implementations. It
/// covers one block of output positions at a time, which keeps the table small.
class WindowTaps {
 public:
  static constexpr std::int64_t in_padding = -1;    ///< The offset of a tap in the padding.
  static constexpr std::int64_t past_padding = -2;  ///< The offset of a tap beyond it; see Window::ceil.

  WindowTaps(Window window, Shape input_size, Shape output_size);

  /// Moves to the next block; the first call moves to the first block. Returns false after the last.
  bool next_block();
  std::int64_t first() const { return first_; }  ///< The block's first output position, in row-major order.
  std::int64_t count() const { return count_; }
  std::int64_t kernel_elements() const { return kernel_elements_; }
  /// The offsets that one element of the kernel reads, for each position of the block.
  std::span<const std::int64_t> offsets(std::int64_t kernel_element) const {
    return {table_.data() + kernel_element * count_, static_cast<std::size_t>(count_)};
  }

 private:
  std::int64_t offset(const Shape& kernel_index) const;

  Window window_;
  Shape input_size_;
  Shape output_size_;
  Shape position_;
  std::int64_t kernel_elements_;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
  Shape table_;
};

}  // namespace ocellus::op
