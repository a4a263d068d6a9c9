#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/graph/evaluate.hpp"

namespace ocellus::cpu {

RangeGrid grid_for(ValueRange range) {
  if (range.low == range.high) return {};
  const float scale = (range.high - range.low) / 255;
  const float zero = std::rint(-range.low / scale);
  // A NaN goes on in the scale, which multiplies every result.
  return {scale, std::isnan(zero) ? 0 : std::clamp(zero, 0.0F, 255.0F)};
}

std::vector<TensorInfo> FindGrid::infer(Infos /*inputs*/) { return {{ElementType::f32, Shape{2}}}; }

void FindGrid::evaluate(Tensors inputs, Tensors outputs) {
  const auto count = static_cast<std::int64_t>(inputs[0].size());
  const RangeGrid grid = grid_for(range_of({inputs[0].data<float>(), count}, {1, count}));
  std::ranges::copy(std::array{grid.scale, grid.zero}, outputs[0].data<float>());
}

std::vector<TensorInfo> RoundToGrid::infer(Infos inputs) { return {{inputs[0].type, inputs[0].shape}}; }

void RoundToGrid::evaluate(Tensors inputs, Tensors outputs) {
  const auto count = static_cast<std::int64_t>(inputs[0].size());
  round_to_grid(grid_in({inputs[1].bytes()}), {inputs[0].data<float>(), count},
                {outputs[0].data<float>(), count}, {1, count});
}

std::vector<TensorInfo> DynamicIntegerLayer::infer(Infos inputs) const {
  return layer.infer(inputs.first(inputs.size() - 1));
}

void DynamicIntegerLayer::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> operands(inputs.begin(), inputs.end() - 1);
  operands[0] = Op(RoundToGrid{}).run(std::array{inputs.front(), inputs.back()}).front();
  copy_results(layer.run(operands), outputs);
}

}  // namespace ocellus::cpu
