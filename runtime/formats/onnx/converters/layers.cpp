// Convolution, pooling, resizing and matrix multiplication.
#include <algorithm>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::onnx_format {
namespace {

op::Window pooling_window(const OnnxNode& node) {
  op::Window window = window_of(node);
  window.kernel = node.attribute<Shape>("kernel_shape");
  window.ceil = node.attribute("ceil_mode", false);
  return window;
}

Ports conv(const OnnxNode& node) { return {convolve(node, node.inputs())}; }

Ports conv_transpose(const OnnxNode& node) {
  op::TransposedConvolution op{window_of(node), integer(node, "group", 1),
                               node.attribute("output_padding", Shape{}),
                               node.attribute("output_shape", Shape{})};
  // Some exporters put the batch and the channels first.
  if (!op.output_size.empty() && std::ssize(op.output_size) == rank_of(node.input(1))) {
    op.output_size = op::sizes_of(op.output_size, 2);
  }
  return {make_node(op, node.inputs())};
}

/// Applies the activation that ONNX Runtime has fused into the node, if any.
Port activated(const OnnxNode& node, const Port& x, std::vector<float> parameters) {
  if (!node.has_attribute("activation")) return x;
  using enum UnaryKind;
  const auto kind = choice<UnaryKind>(node, "activation",
                                      {{"Relu", relu},
                                       {"Tanh", tanh},
                                       {"Sigmoid", sigmoid},
                                       {"LeakyRelu", leaky_relu},
                                       {"Clip", clamp},
                                       {"HardSigmoid", hard_sigmoid},
                                       {"HardSwish", hard_swish},
                                       {"Elu", elu},
                                       {"Softplus", softplus}});
  parameters.resize(2);
  return unary(kind, x, parameters[0], parameters[1]);
}

Ports fused_conv(const OnnxNode& node) {
  Ports inputs{node.input(0), node.input(1)};
  if (node.has_input(2)) inputs.push_back(node.input(2));
  const Port sum = node.has_input(3) ? convolve(node, inputs) + node.input(3) : convolve(node, inputs);
  return {activated(node, sum, node.attribute("activation_params", std::vector<float>{}))};
}

Ports max_pool_node(const OnnxNode& node) { return max_pool(node, node.input(0)); }

Ports max_unpool(const OnnxNode& node) {
  const Port& x = node.input(0);
  op::Window window = pooling_window(node);
  window = window.filled(window.kernel.size());
  const Port size = (gather(shape_of(x), axes_from(x, 2)) - 1) * window.strides + window.kernel -
                    window.pads_begin - window.pads_end;
  const Port shape = node.has_input(2) ? node.input(2) : concat({sizes_at(x, {0, 1}), size}, 0);
  const Port zeros = flattened(broadcast_to(number(0, x.type()), shape));
  return {
      reshape_to(make_node(op::ScatterElements{}, {zeros, flattened(node.input(1)), flattened(x)}), {shape})};
}

Ports average_pool_node(const OnnxNode& node) { return {average_pool(node, node.input(0))}; }

Ports lp_pool(const OnnxNode& node) {
  op::Window window = pooling_window(node);
  if (std::exchange(window.ceil, false)) {
    // Turn the part of a window beyond the input into padding. Every window then has the same divisor, so the
    // sum can be recovered from the mean.
    window = window.filled(window.kernel.size());
    for (std::size_t axis = 0; axis < window.kernel.size(); ++axis)
      window.pads_end[axis] += window.strides[axis] - 1;
  }
  const double p = node.attribute("p", 2.0);
  const Port mean = make_node(op::AvgPool{window, true}, {power(abs(node.input(0)), p)});
  return {power(mean * element_count(window.kernel), 1 / p)};
}

template <ReduceKind Kind>
Ports global(const OnnxNode& node) {
  return {global_pool(Kind, node.input(0))};
}

Ports global_lp_pool(const OnnxNode& node) {
  const double p = node.attribute("p", 2.0);
  return {power(global_pool(ReduceKind::sum, power(abs(node.input(0)), p)), 1 / p)};
}

op::Resize::Mode resize_mode(const OnnxNode& node) {
  using enum op::Resize::Mode;
  return choice<op::Resize::Mode>(
      node, "mode", {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}});
}

/// Converts Upsample, and Resize of opset 10.
Ports upsample(const OnnxNode& node) {
  const Port scales =
      node.has_input(1) ? node.input(1) : Operand(node.attribute<std::vector<float>>("scales")).port();
  const op::Resize op{.mode = resize_mode(node),
                      .coordinates = op::Resize::Coordinates::asymmetric,
                      .rounding = op::Resize::Rounding::simple};
  return {make_node(op, {node.input(0), scales})};
}

Ports resize(const OnnxNode& node) {
  if (node.opset() < 11) return upsample(node);
  using Resize = op::Resize;
  using enum Resize::Coordinates;
  using enum Resize::Rounding;
  using enum Resize::Aspect;
  const Resize op{.mode = resize_mode(node),
                  .axes = node.attribute("axes", Shape{}),
                  .coordinates = choice<Resize::Coordinates>(node, "coordinate_transformation_mode",
                                                             {{"half_pixel", half_pixel},
                                                              {"half_pixel_symmetric", half_pixel_symmetric},
                                                              {"pytorch_half_pixel", pytorch_half_pixel},
                                                              {"tf_half_pixel_for_nn", tf_half_pixel},
                                                              {"asymmetric", asymmetric},
                                                              {"align_corners", align_corners},
                                                              {"tf_crop_and_resize", crop}}),
                  .rounding = choice<Resize::Rounding>(node, "nearest_mode",
                                                       {{"round_prefer_floor", prefer_floor},
                                                        {"round_prefer_ceil", prefer_ceil},
                                                        {"floor", floor},
                                                        {"ceil", ceil}}),
                  .cubic_coefficient = node.attribute("cubic_coeff_a", -0.75F),
                  .exclude_outside = node.attribute("exclude_outside", false),
                  .antialias = node.attribute("antialias", false),
                  .extrapolation_value = node.attribute("extrapolation_value", 0.0F),
                  .aspect = choice<Resize::Aspect>(
                      node, "keep_aspect_ratio_policy",
                      {{"stretch", stretch}, {"not_larger", not_larger}, {"not_smaller", not_smaller}})};
  const Port sizes = nonempty_input(node, 3);
  Ports inputs{node.input(0), sizes ? sizes : node.input(2)};
  if (op.coordinates == crop) inputs.push_back(node.input(1));
  return {make_node(op, inputs)};
}

Ports mat_mul(const OnnxNode& node) { return {make_node(op::MatMul{}, node.inputs())}; }

Ports gemm(const OnnxNode& node) {
  return {build_gemm(node, node.input(0), node.input(1), nonempty_input(node, 2))};
}

Ports fused_gemm(const OnnxNode& node) {
  return {activated(node, gemm(node)[0],
                    {node.attribute("activation_alpha", 0.0F), node.attribute("activation_beta", 0.0F)})};
}

Ports fused_mat_mul(const OnnxNode& node) {
  // transBatchA and transBatchB move an operand's first axis to just before its last.
  const auto operand = [&](std::size_t index, std::string_view name) {
    const Port& x = node.input(index);
    if (!node.attribute(name, false) || rank_of(x) < 3) return x;
    Shape order = op::all_axes(x.info().shape.rank());
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    return transpose(x, order);
  };
  return {build_gemm(node, operand(0, "transBatchA"), operand(1, "transBatchB"), {})};
}

Ports einsum_node(const OnnxNode& node) {
  return {einsum(node.attribute<std::string>("equation"), node.inputs())};
}

Ports determinant(const OnnxNode& node) { return {make_node(op::Determinant{}, node.inputs())}; }

constexpr auto layer_table = std::to_array<Builtin>({
    {"AveragePool", average_pool_node},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"Det", determinant},
    {"Einsum", einsum_node},
    {"Gemm", gemm},
    {"GlobalAveragePool", global<ReduceKind::mean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global<ReduceKind::maximum>},
    {"LpPool", lp_pool},
    {"MatMul", mat_mul},
    {"MaxPool", max_pool_node},
    {"MaxUnpool", max_unpool},
    {"Resize", resize},
    {"Upsample", upsample},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_mat_mul},
});

}  // namespace

op::Window window_of(const OnnxNode& node) {
  using enum op::AutoPad;
  const Shape pads = node.attribute("pads", Shape{});
  const bool valid = node.attribute("auto_pad", std::string()) == "VALID";
  return {.strides = node.attribute("strides", Shape{}),
          .dilations = node.attribute("dilations", Shape{}),
          .pads_begin = valid ? Shape{} : op::sizes_of(pads, 0, pads.size() / 2),
          .pads_end = valid ? Shape{} : op::sizes_of(pads, pads.size() / 2),
          .auto_pad = choice<op::AutoPad>(node, "auto_pad",
                                          {{"NOTSET", none},
                                           {"", none},
                                           {"VALID", none},
                                           {"SAME_UPPER", same_upper},
                                           {"SAME_LOWER", same_lower}})};
}

Port convolve(const OnnxNode& node, Ports inputs) {
  return make_node(op::Convolution{window_of(node), integer(node, "group", 1)}, std::move(inputs));
}

Port build_gemm(const OnnxNode& node, const Port& a, const Port& b, const Port& c) {
  const auto times = [&](const Port& x, std::string_view name) {
    const float factor = node.attribute(name, 1.0F);
    if (factor == 1 || !x) return x;
    return is_float(x.type()) ? x * factor : convert(convert(x, ElementType::f64) * factor, x.type());
  };
  const op::MatMul op{node.attribute("transA", false), node.attribute("transB", false)};
  const Port product = times(make_node(op, {a, b}), "alpha");
  const Port bias = times(c, "beta");
  return bias && node.attribute("beta", 1.0F) != 0 ? product + bias : product;
}

Ports max_pool(const OnnxNode& node, const Port& x) {
  const op::MaxPool op{pooling_window(node), node.output_count() > 1};
  Ports outputs = make_node(op, {x})->outputs();
  if (node.attribute("storage_order", false) && op.with_indices) {
    // Convert the indices to column-major order, by looking them up in a tensor that is numbered with the
    // spatial axes reversed.
    Shape order = op::all_axes(op.window.kernel.size() + 2);
    std::reverse(order.begin() + 2, order.end());
    const Port numbered = reshape_to(count_up(size_at(flattened(x), 0)), {sizes_at(x, order)});
    outputs[1] = gather(flattened(transpose(numbered, order)), outputs[1]);
  }
  return outputs;
}

Port average_pool(const OnnxNode& node, const Port& x) {
  return make_node(op::AvgPool{pooling_window(node), node.attribute("count_include_pad", false)}, {x});
}

Port global_pool(ReduceKind kind, const Port& x) {
  return make_node(op::Reduce{kind, true}, {x, axes_from(x, 2)});
}

Builtins layer_converters() { return layer_table; }

}  // namespace ocellus::onnx_format
