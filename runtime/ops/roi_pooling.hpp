#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Max-pools each bin of regions that are rounded to whole pixels; a bin outside the image gives 0. Inputs:
/// [N, C, H, W] and regions [R, 5] as batch index, x1, y1, x2, y2. The output is [R, C, height, width].
struct RoiPool {
  std::int64_t height = 1;
  std::int64_t width = 1;
  float spatial_scale = 1;

  static std::string_view name() { return "RoiPool"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
