#pragma once

#include "runtime/graph/op.hpp"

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
  /// Pooling only: round the output size up, so that the last window may hang over the padding's end.
  bool ceil = false;

  void fields(Fields& field);
  /// With every list filled in and automatic padding worked out, for an input of this spatial size.
  Window resolved(const Shape& input_size, const Shape& kernel_size) const;
};

}  // namespace ocellus::op
