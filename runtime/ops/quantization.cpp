#include "runtime/ops/quantization.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

/// The shape of the first input, to which the others must broadcast.
PartialShape leading_shape(Infos inputs) {
  const PartialShape& shape = inputs[0].shape;
  for (const TensorInfo& input : inputs.subspan(1)) {
    check(broadcast(shape, input.shape).compatible(shape), "parameters of {} do not fit data of {}",
          input.shape, shape);
  }
  return shape;
}

/// Sets each element of the output to `map(x, the other inputs' values there...)`.
template <std::size_t... Index, class Map>
void map_elements(Tensors inputs, const Tensor& output, std::index_sequence<Index...> /*others*/,
                  const Map& map) {
  const Shape& shape = output.shape();
  const Elements<float> x(inputs[0]);
  const std::array others{Elements<float>(inputs[Index + 1])...};
  const auto y = Elements<float>::for_output(output);
  for (Rows rows(shape, {broadcast_strides(inputs[Index + 1].shape(), shape.size())...}); !rows.done();
       rows.advance()) {
    const std::array starts{&others[Index][rows.offset(Index)]...};
    const std::array steps{rows.step(Index)...};
    const float* in = &x[rows.position()];
    float* out = &y[rows.position()];
    for (std::int64_t i = 0, length = rows.length(); i < length; ++i)
      out[i] = map(in[i], starts[Index][i * steps[Index]]...);
  }
  y.store();
}

}  // namespace

std::vector<TensorInfo> Quantize::infer(Infos inputs) {
  expect_inputs(inputs, 3);
  expect_float(inputs[1], "the scale");
  expect_integer(inputs[2], "the zero point");
  return {{inputs[2].type, leading_shape(inputs)}};
}

// Storing a float as an integer saturates it.
void Quantize::evaluate(Tensors inputs, Tensors outputs) {
  map_elements(inputs, outputs[0], std::make_index_sequence<2>(),
               [](float x, float scale, float zero) { return std::rint(x / scale) + zero; });
}

std::vector<TensorInfo> Dequantize::infer(Infos inputs) {
  expect_inputs(inputs, 3);
  expect_integer(inputs[0], "the data");
  expect_float(inputs[1], "the scale");
  expect_integer(inputs[2], "the zero point");
  return {{inputs[1].type, leading_shape(inputs)}};
}

void Dequantize::evaluate(Tensors inputs, Tensors outputs) {
  map_elements(inputs, outputs[0], std::make_index_sequence<2>(),
               [](float x, float scale, float zero) { return (x - zero) * scale; });
}

std::vector<TensorInfo> FakeQuantize::infer(Infos inputs) const {
  expect_inputs(inputs, 5);
  expect_float(inputs[0], "the data");
  check(levels >= 2, "expected at least 2 levels, found {}", levels);
  return {{inputs[0].type, leading_shape(inputs)}};
}

void FakeQuantize::evaluate(Tensors inputs, Tensors outputs) const {
  const auto steps = static_cast<float>(levels - 1);
  map_elements(inputs, outputs[0], std::make_index_sequence<4>(),
               [&](float x, float low, float high, float out_low, float out_high) {
                 if (x <= std::min(low, high)) return out_low;
                 if (x > std::max(low, high)) return out_high;
                 return std::rint((x - low) / (high - low) * steps) / steps * (out_high - out_low) + out_low;
               });
}

}  // namespace ocellus::op
