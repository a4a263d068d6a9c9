// Each quantised op becomes its float op between Dequantize and Quantize.
#include "runtime/ops/quantization.hpp"

#include <algorithm>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"

namespace ocellus::onnx_format {
namespace {

/// Reshapes a scale or a zero point so that it broadcasts to `x`. A one-dimensional one applies along `axis`.
Port broadcastable(const Port& values, const Port& x, std::int64_t axis) {
  const PartialShape& shape = values.info().shape;
  if (shape.is_static() && element_count(shape.to_shape()) == 1) return as_scalar(values);
  return rank_of(values) == 1 ? along_axis(values, x, axis) : values;
}

Port zero_point(const OnnxNode& node, std::size_t index, ElementType type) {
  return node.has_input(index) ? in_bytes(node.input(index)) : number(0, type);
}

Port dequantized(const Port& x, const Port& scale, const Port& zero, std::int64_t axis) {
  return make_node(op::Dequantize{}, {x, broadcastable(scale, x, axis), broadcastable(zero, x, axis)});
}

/// Dequantises the input at `index`, whose scale and zero point are the next two inputs.
Port dequantized_input(const OnnxNode& node, std::size_t index, std::int64_t axis = -1) {
  const Port& x = node.input(index);
  return dequantized(x, node.input(index + 1), zero_point(node, index + 2, x.type()), axis);
}

/// Quantises `x` with the scale at input `index` and the zero point after it. Without a zero point, the
/// result has the type of the first input.
Ports quantized(const OnnxNode& node, const Port& x, std::size_t index, std::int64_t axis = -1) {
  const Port zero = zero_point(node, index + 1, node.input(0).type());
  return {make_node(op::Quantize{},
                    {x, broadcastable(node.input(index), x, axis), broadcastable(zero, x, axis)})};
}

/// The inputs of QuantizeLinear or DequantizeLinear. With blocked quantisation, each scale and zero point is
/// repeated for every element of its block.
Ports linear_inputs(const OnnxNode& node, const Port& scale, const Port& zero) {
  const Port x = in_bytes(node.input(0));
  const std::int64_t axis = integer(node, "axis", 1);
  const std::int64_t block = integer(node, "block_size", 0);
  const auto spread = [&](const Port& values) {
    if (block <= 0 || rank_of(values) == 0) return broadcastable(values, x, axis);
    return gather(values, count_up(size_at(x, axis)) / block, axis);
  };
  return {x, spread(scale), spread(zero)};
}

ElementType output_type(const OnnxNode& node, ElementType fallback) {
  return integer(node, "output_dtype", 0) == 0 ? fallback : node.attribute<ElementType>("output_dtype");
}

Ports quantize_linear(const OnnxNode& node) {
  const std::optional<ElementType> bytes = four_bit_type(integer(node, "output_dtype", 0));
  const Port zero = zero_point(node, 2, bytes ? *bytes : output_type(node, ElementType::u8));
  const Port scale = in_bytes(node.input(1));
  const Port levels =
      make_node(op::Quantize{},
                linear_inputs(node, is_float(scale.type()) ? scale : convert(scale, ElementType::f32), zero));
  if (!(node.has_input(2) ? is_four_bit(node.input(2)) : bytes.has_value())) return {levels};
  return {as_four_bit(is_signed(levels.type()) ? clamp(levels, -8, 7) : clamp(levels, 0, 15))};
}

/// Expands integers of `bits` bits, whose rows are padded to whole bytes, to a matrix of f32.
Tensor unpacked_rows(const Tensor& packed, std::int64_t rows, std::int64_t columns, std::int64_t bits) {
  const std::span<const std::uint8_t> bytes = packed.values<std::uint8_t>();
  const std::int64_t pitch = std::ssize(bytes) / rows;
  check(pitch * 8 / bits >= columns, "{} is too small for {} rows of {} values", packed, rows, columns);
  Tensor matrix(ElementType::f32, {rows, columns});
  float* out = matrix.data<float>();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t bit = 0; bit < columns * bits; bit += bits)
      *out++ = static_cast<float>((bytes[static_cast<std::size_t>(row * pitch + bit / 8)] >> (bit % 8)) &
                                  ((1 << bits) - 1));
  }
  return matrix;
}

/// Multiplies by weights that are quantised in blocks. They are expanded to f32 as the model is read.
Ports mat_mul_n_bits(const OnnxNode& node) {
  const auto depth = node.attribute<std::int64_t>("K");
  const auto columns = node.attribute<std::int64_t>("N");
  const auto block = node.attribute<std::int64_t>("block_size");
  const std::int64_t bits = integer(node, "bits", 4);
  integer(node, "accuracy_level", 0);  // Marks it as read. It only permits less precise arithmetic.
  check(depth > 0 && columns > 0 && block > 0, "expected a positive K, N and block_size");
  if (bits != 2 && bits != 4 && bits != 8) unsupported("weights of {} bits are not supported", bits);
  if (node.has_input(4)) unsupported("g_idx is not supported");
  const auto fixed = [&](std::size_t index) {
    // Scales of 16 bits have been widened by a Convert.
    const Port& input = node.input(index);
    const Tensor value = constant_value(input.node()->is<op::Convert>() ? input.node()->input(0) : input);
    if (!value) unsupported("input {} must be a constant", index);
    return value.as(input.type());
  };
  const std::int64_t blocks = (depth - 1) / block + 1;
  const Tensor weights = unpacked_rows(fixed(1), columns, depth, bits);
  const std::vector<float> scales = fixed(2).reshaped({columns, blocks}).to_vector<float>();
  std::vector<float> zeros(scales.size(), static_cast<float>(1 << (bits - 1)));
  if (node.has_input(3)) {
    const Tensor given = fixed(3);
    zeros = (is_float(given.type()) ? given.reshaped({columns, blocks})
                                    : unpacked_rows(given, columns, blocks, bits))
                .to_vector<float>();
  }
  for (std::int64_t i = 0; float& weight : weights.values<float>()) {
    const auto at = static_cast<std::size_t>(i / depth * blocks + i % depth / block);
    weight = (weight - zeros[at]) * scales[at];
    ++i;
  }
  const Port product = make_node(op::MatMul{.transpose_b = true}, {node.input(0), constant(weights)});
  return {node.has_input(5) ? product + node.input(5) : product};
}

Ports dequantize_linear(const OnnxNode& node) {
  const Port scale = convert(in_bytes(node.input(1)), output_type(node, node.input(1).type()));
  return {make_node(op::Dequantize{}, linear_inputs(node, scale, zero_point(node, 2, node.input(0).type())))};
}

/// Quantises to u8 over the tensor's own range. Returns the values, the scale and the zero point.
Ports quantized_by_range(const Port& x) {
  const auto extreme = [&](ReduceKind kind) -> Port {
    return make_node(op::Reduce{kind}, {x, axes_from(x, 0)});
  };
  const Port low = minimum(extreme(ReduceKind::minimum), 0);
  const Port range = maximum(extreme(ReduceKind::maximum), 0) - low;
  const Port scale = select(equal(range, 0), 1, range / 255);
  const Port zero = make_node(op::Quantize{}, {0 - low, scale, number(0, ElementType::u8)});
  return {make_node(op::Quantize{}, {x, scale, zero}), scale, zero};
}

Ports dynamic_quantize(const OnnxNode& node) { return quantized_by_range(node.input(0)); }

/// The input at `index` minus its zero point, which is at `index + 2`, as i32.
Port centred(const OnnxNode& node, std::size_t index, std::int64_t axis) {
  const Port& x = node.input(index);
  return convert(dequantized(x, number(1, ElementType::f32), zero_point(node, index + 2, x.type()), axis),
                 ElementType::i32);
}

Ports conv_integer(const OnnxNode& node) {
  return {convolve(node, {centred(node, 0, 1), centred(node, 1, 0)})};
}

Ports mat_mul_integer(const OnnxNode& node) {
  return {make_node(op::MatMul{}, {centred(node, 0, -2), centred(node, 1, -1)})};
}

/// Runs `layer`, which expects channels first. If `last` is true, `x` and the result have channels last.
template <class Layer>
Port with_channels_first(bool last, const Port& x, const Layer& layer) {
  if (!last) return layer(x);
  check(rank_of(x) >= 3, "expected a batch, spatial axes and channels, found {}", x.info());
  Shape to_first = op::all_axes(x.info().shape.rank());
  Shape to_last = to_first;
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  return transpose(layer(transpose(x, to_first)), to_last);
}

bool has_channels_last(const OnnxNode& node) { return node.attribute("channels_last", false); }

/// Dequantises the i32 bias of a convolution or GEMM. Its scale is the product of the two operands' scales.
Port dequantized_bias(const OnnxNode& node, std::size_t index) {
  return dequantized(node.input(index), node.input(1) * node.input(4), number(0, ElementType::i32), -1);
}

Ports qlinear_conv(const OnnxNode& node) {
  const Port sum =
      with_channels_first(has_channels_last(node), dequantized_input(node, 0), [&](const Port& x) {
        Ports inputs{x, dequantized_input(node, 3, 0)};
        if (node.has_input(8)) inputs.push_back(dequantized_bias(node, 8));
        return convolve(node, inputs);
      });
  return quantized(node, sum, 6);
}

Ports qlinear_mat_mul(const OnnxNode& node) {
  return quantized(
      node, make_node(op::MatMul{}, {dequantized_input(node, 0, -2), dequantized_input(node, 3)}), 6, -2);
}

Ports quantized_gemm(const OnnxNode& node) {
  const Port bias = node.has_input(6) ? dequantized_bias(node, 6) * node.attribute("alpha", 1.0F) : Port();
  const Port sum = build_gemm(node, dequantized_input(node, 0),
                              dequantized_input(node, 3, node.attribute("transB", false) ? 0 : 1), bias);
  return node.has_input(7) ? quantized(node, sum, 7) : Ports{sum};
}

/// Multiplies `a`, a Dequantize, by the weights at input 1, whose scale and zero point are at `scale` and
/// `zero`. If `a` is quantised dynamically, the weights stay integers and their scale comes last, as after
/// MatMulInteger.
Port mat_mul_by_levels(const OnnxNode& node, const Port& a, std::size_t scale, std::size_t zero,
                       std::size_t bias) {
  const Port& b = node.input(1);
  const bool scales_last = !value_of(a.node()->input(1));
  const Port step = scales_last ? number(1, node.input(scale).type()) : node.input(scale);
  Port product = make_node(op::MatMul{}, {a, dequantized(b, step, zero_point(node, zero, b.type()), -1)});
  if (scales_last) product = product * broadcastable(node.input(scale), product, -1);
  return node.has_input(bias) ? product + node.input(bias) : product;
}

Ports dynamic_mat_mul(const OnnxNode& node) {
  return {mat_mul_by_levels(node, make_node(op::Dequantize{}, quantized_by_range(node.input(0))), 2, 3, 4)};
}

Ports mat_mul_to_float(const OnnxNode& node) {
  const Port& a = node.input(0);
  return {mat_mul_by_levels(node, dequantized(a, node.input(2), zero_point(node, 4, a.type()), -2), 3, 5, 6)};
}

// ONNX Runtime also quantises the hidden state at every step. Here it stays in floating point.
Ports dynamic_lstm(const OnnxNode& node) {
  const auto weights = [&](std::size_t index, std::size_t scale) {
    const auto by_row = [&](const Port& values) { return reshape(values, {0, 1, -1}); };
    const Ports inputs{node.input(index), by_row(node.input(scale)), by_row(node.input(scale + 1))};
    return transpose(make_node(op::Dequantize{}, inputs), {0, 2, 1});
  };
  return lstm_with(
      node, {make_node(op::Dequantize{}, quantized_by_range(node.input(0))), weights(1, 8), weights(2, 10)});
}

template <BinaryKind Kind>
Ports qlinear_binary(const OnnxNode& node) {
  return quantized(node, binary(Kind, dequantized_input(node, 0), dequantized_input(node, 3)), 6);
}

Ports qlinear_sigmoid(const OnnxNode& node) {
  return quantized(node, sigmoid(dequantized_input(node, 0)), 3);
}

Ports qlinear_leaky_relu(const OnnxNode& node) {
  return quantized(
      node, unary(UnaryKind::leaky_relu, dequantized_input(node, 0), node.attribute("alpha", 0.01F)), 3);
}

Ports qlinear_softmax(const OnnxNode& node) {
  const Port x = dequantized_input(node, 0);
  const std::int64_t axis = integer(node, "axis", -1);
  const bool one_axis = node.attribute<std::int64_t>("opset") >= 13;
  return quantized(node, one_axis ? make_node(op::Softmax{axis}, {x}) : softmax_from(x, axis, false), 3);
}

Ports qlinear_concat(const OnnxNode& node) {
  Ports parts;
  for (std::size_t index = 2; index < node.input_count(); index += 3)
    parts.push_back(dequantized_input(node, index));
  return quantized(node, concat(parts, node.attribute<std::int64_t>("axis")), 0);
}

Ports qlinear_where(const OnnxNode& node) {
  return quantized(node, select(node.input(0), dequantized_input(node, 1), dequantized_input(node, 4)), 7);
}

Ports qlinear_average_pool(const OnnxNode& node) {
  const auto pool = [&](const Port& x) { return average_pool(node, x); };
  return quantized(node, with_channels_first(has_channels_last(node), dequantized_input(node, 0), pool), 3);
}

Ports qlinear_global_pool(const OnnxNode& node) {
  const auto pool = [](const Port& x) { return global_pool(ReduceKind::mean, x); };
  return quantized(node, with_channels_first(has_channels_last(node), dequantized_input(node, 0), pool), 3);
}

Ports channels_last_max_pool(const OnnxNode& node) {
  return {with_channels_first(true, node.input(0), [&](const Port& x) { return max_pool(node, x)[0]; })};
}

constexpr auto quantization_table = std::to_array<Builtin>({
    {"ConvInteger", conv_integer},
    {"DequantizeLinear", dequantize_linear, Inputs::four_bit},
    {"DynamicQuantizeLinear", dynamic_quantize},
    {"MatMulInteger", mat_mul_integer},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_mat_mul},
    {"QuantizeLinear", quantize_linear, Inputs::four_bit},
    {"com.microsoft.DequantizeLinear", dequantize_linear, Inputs::four_bit},
    {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_mat_mul},
    {"com.microsoft.MatMulIntegerToFloat", mat_mul_to_float},
    {"com.microsoft.MatMulNBits", mat_mul_n_bits},
    {"com.microsoft.NhwcMaxPool", channels_last_max_pool},
    {"com.microsoft.QGemm", quantized_gemm},
    {"com.microsoft.QLinearAdd", qlinear_binary<BinaryKind::add>},
    {"com.microsoft.QLinearAveragePool", qlinear_average_pool},
    {"com.microsoft.QLinearConcat", qlinear_concat},
    {"com.microsoft.QLinearConv", qlinear_conv},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_global_pool},
    {"com.microsoft.QLinearLeakyRelu", qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", qlinear_binary<BinaryKind::multiply>},
    {"com.microsoft.QLinearSigmoid", qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax},
    {"com.microsoft.QLinearWhere", qlinear_where},
    {"com.microsoft.QuantizeLinear", quantize_linear, Inputs::four_bit},
});

}  // namespace

Port integer_gemm_in_float(const Port& x) {
  const Node& node = *x.node();
  if (!node.is<op::Convolution>() && !node.is<op::MatMul>()) return {};
  Ports operands;
  for (const Port& input : node.inputs()) {
    if (!input.node()->is<op::Convert>() || input.type() != ElementType::i32) return {};
    const Port& source = operands.emplace_back(input.node()->input(0));
    const Tensor scale =
        source.node()->is<op::Dequantize>() ? constant_value(source.node()->input(1)) : Tensor();
    if (scale != Tensor::scalar(1.0F)) return {};
  }
  return make_node(node.op(), operands);
}

Builtins quantization_converters() { return quantization_table; }

}  // namespace ocellus::onnx_format
