#include "runtime/devices/lowering/quantized.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/graph/evaluate.hpp"

namespace ocellus::lowering {
namespace {

Tensor values_on_grid(const Tensor& integers, const ByteGrid& grid) {
  const Tensor values = integers.as(ElementType::f32);
  const std::size_t adjacent = integers.type() == ElementType::i16 ? values.size() / grid.steps.size() : 1;
  for (std::size_t i = 0; float& value : values.values<float>()) {
    const std::size_t channel = i++ / adjacent % grid.steps.size();
    value = (value - grid.zeros[channel]) * grid.steps[channel];
  }
  return values;
}

}  // namespace

bool ByteGrid::is_uniform() const { return *this == resized(std::ssize(steps)); }

ByteGrid ByteGrid::resized(std::int64_t channels) const {
  const auto count = static_cast<std::size_t>(channels);
  return {std::vector(count, steps.front()), std::vector(count, zeros.front())};
}

ByteGrid ByteGrid::part(std::int64_t first, std::int64_t channels) const {
  return {{steps.begin() + first, steps.begin() + first + channels},
          {zeros.begin() + first, zeros.begin() + first + channels}};
}

Tensor ByteGrid::quantize(const Tensor& values) const {
  Tensor bytes(ElementType::u8, values.shape());
  for (std::size_t i = 0; const float value : values.values<float>()) {
    const float byte = std::rint(value / steps[i % steps.size()] + zeros[i % steps.size()]);
    bytes.data<std::uint8_t>()[i++] = static_cast<std::uint8_t>(byte > 0 ? std::min(byte, 255.0F) : 0);
  }
  return bytes;
}

std::vector<TensorInfo> Quantized::infer(Infos inputs) const {
  std::vector<TensorInfo> floats(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < floats.size(); ++i) {
    if (grids[i]) floats[i] = {ElementType::f32, inputs[i].shape};
  }
  return {{output ? ElementType::u8 : ElementType::f32, op.infer(floats).front().shape}};
}

void Quantized::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (grids[i]) values[i] = values_on_grid(inputs[i], grids[i]);
  }
  values = op.run(values);
  if (output) values[0] = output.quantize(values[0]);
  copy_results(values, outputs);
}

const Op& float_op_of(const Node& node) {
  const auto* quantized = node.as<Quantized>();
  return quantized != nullptr ? quantized->op : node.op();
}

}  // namespace ocellus::lowering
