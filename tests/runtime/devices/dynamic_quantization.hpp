// Builds the nodes that ONNX Runtime's quantize_dynamic makes of a layer, as the ONNX reader gives them.
#pragma once

#include <cmath>

#include "runtime/ops/builder.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/quantization.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {

/// DynamicQuantizeLinear, by the formulas of its specification.
struct DynamicLevels {
  explicit DynamicLevels(const Port& x) {
    const auto extreme = [&](op::ReduceKind kind) -> Port {
      return make_node(op::Reduce{kind}, {x, axes_from(x, 0)});
    };
    const Port low = minimum(extreme(op::ReduceKind::minimum), 0);
    const Port range = maximum(extreme(op::ReduceKind::maximum), 0) - low;
    scale = select(equal(range, 0), 1, range / 255);
    const Port zero = make_node(op::Quantize{}, {0 - low, scale, constant(Tensor::scalar<std::uint8_t>(0))});
    centred = make_node(op::Dequantize{},
                        {make_node(op::Quantize{}, {x, scale, zero}), constant(Tensor::scalar(1.0F)), zero});
  }

  /// The levels less their zero point, in f32.
  Port centred;
  Port scale;
};

inline Port random_levels(const Shape& shape, unsigned seed, float low, float high) {
  const Tensor levels = random_tensor(shape, seed, low, high);
  for (float& level : levels.values<float>()) level = std::round(level);
  return constant(levels);
}

}  // namespace ocellus::test
