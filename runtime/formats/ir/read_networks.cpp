// Readers of convolution, pooling, resizing, recurrent and detection layers.
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/layer.hpp"
#include "runtime/formats/ir/vocabulary.hpp"
#include "runtime/ops/color.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/detection.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/roi_pooling.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/sampling.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::ir {
namespace {

using Cell = op::Recurrent::Cell;
using Resize = op::Resize;

op::Window read_window(const Attributes& data) {
  op::Window window{.kernel = data.get("kernel", Shape{}),
                    .strides = data.get("strides", Shape{}),
                    .dilations = data.get("dilations", Shape{})};
  const auto word = data.get<std::string>("auto_pad", "");
  const std::size_t padding =
      word.empty() || word == "notset" ? 0 : data.choice("auto_pad", auto_pad_names, "");
  if (padding == 0) {
    window.pads_begin = data.get("pads_begin", Shape{});
    window.pads_end = data.get("pads_end", Shape{});
  } else if (auto_pad_names[padding] != "valid") {
    window.auto_pad = static_cast<op::AutoPad>(padding);
  }
  return window;
}

/// IR gives grouped weights a leading axis for the groups. Merges it into the next axis, and returns the
/// weights and the number of groups.
std::pair<Port, std::int64_t> merge_groups(const Port& weights) {
  if (!weights.shape().is_static())
    unsupported("the shape of the weights has to be known, but is {}", weights.shape());
  Shape shape = weights.shape().to_shape();
  check(shape.size() >= 4, "expected weights with groups, channels and a kernel, found {}", shape);
  const std::int64_t groups = shape[0];
  shape.erase(shape.begin());
  shape[0] *= groups;
  return {reshape_weights(weights, shape), groups};
}

template <bool Grouped>
Port read_convolution(const Layer& layer) {
  const auto [weights, groups] =
      Grouped ? merge_groups(layer.input(1)) : std::pair(layer.input(1), std::int64_t{1});
  return make_node(op::Convolution{read_window(layer.data), groups}, {layer.input(0), weights});
}

template <bool Grouped>
Port read_transposed_convolution(const Layer& layer) {
  const auto [weights, groups] =
      Grouped ? merge_groups(layer.input(1)) : std::pair(layer.input(1), std::int64_t{1});
  op::TransposedConvolution op{read_window(layer.data), groups, layer.data.get("output_padding", Shape{})};
  if (layer.inputs.size() == 2) {
    // Automatic padding applies only when the output size is given.
    op.window.auto_pad = op::AutoPad::none;
  } else if (op.window.auto_pad != op::AutoPad::none) {
    // IR's same_upper and same_lower crop the odd element from the opposite end to ONNX's.
    op.window.auto_pad =
        op.window.auto_pad == op::AutoPad::same_upper ? op::AutoPad::same_lower : op::AutoPad::same_upper;
    op.output_size = layer.constant_ints(2);
  } else {
    // Crop the start by the given padding, and the end to reach the given output size.
    op.window.pads_end = {};
    const Port full = make_node(op, {layer.input(0), weights});
    const Port sizes = concat({sizes_at(full, {0, 1}), convert(layer.input(2), ElementType::i64)}, 0);
    return make_node(op::Pad{}, {full, integers(Shape(layer.rank(), 0)), sizes - shape_of(full)});
  }
  return make_node(op, {layer.input(0), weights});
}

Port read_deformable_convolution(const Layer& layer) {
  if (!layer.data.get("bilinear_interpolation_pad", false))
    unsupported("it needs bilinear_interpolation_pad");
  Ports inputs = layer.inputs;
  inputs.at(1) = layer.input(2);
  inputs[2] = layer.input(1);
  return make_node(
      op::DeformableConvolution{read_window(layer.data), layer.data.get<std::int64_t>("group", 1),
                                layer.data.get<std::int64_t>("deformable_group", 1)},
      inputs);
}

/// A pooling layer's window. Rounding the output size up is the same as more padding at the end. That form is
/// used if `counts_overhang`, or if "ceil" might add a window that starts beyond the input, which
/// Window::ceil would leave out, as "ceil_torch" does. Neither depends on the input's size.
op::Window read_pooling_window(const Layer& layer, bool counts_overhang = false) {
  op::Window window = read_window(layer.data);
  const std::size_t rounding = layer.data.choice("rounding_type", {"floor", "ceil", "ceil_torch"});
  if (rounding == 0 || window.auto_pad != op::AutoPad::none) return window;
  op::Window padded = window.filled(window.kernel.size());
  bool may_start_outside = false;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const std::int64_t extent = padded.extent(axis, window.kernel[axis]);
    std::int64_t& end = padded.pads_end[axis];
    end += padded.strides[axis] - 1;
    if (rounding == 2) end = std::min(end, extent - 1);
    may_start_outside |= end >= extent;
  }
  window.ceil = true;
  return counts_overhang || may_start_outside ? padded : window;
}

Ports read_max_pool(const Layer& layer) {
  op::MaxPool op{read_pooling_window(layer)};
  const Port values = layer.apply(op)[0];
  if (layer.output_count < 2) return {values};
  // A separate node computes the indices, so that it is removed in the usual case that nothing reads them.
  op.with_indices = true;
  Port indices = layer.apply(op)[1];
  if (const auto axis = layer.data.get<std::int64_t>("axis", 0); axis != 0) {
    const Port sizes = slice(shape_of(layer.input(0)), 0, axis, rank_of(layer.input(0)));
    indices = binary(op::BinaryKind::mod, indices, reduce(op::ReduceKind::product, sizes, {0}, false));
  }
  return {values, convert(indices, layer.data.get("index_element_type", ElementType::i64))};
}

Port read_average_pool(const Layer& layer) {
  const bool exclude = layer.data.get("exclude-pad", layer.data.get("exclude_pad", false));
  // When there is padding that counts in the divisor, OpenVINO also counts the part of a window beyond it.
  const bool counts_padding = !exclude && is_padded(read_window(layer.data));
  const op::Window window = read_pooling_window(layer, counts_padding);
  return layer.apply(op::AvgPool{window, is_padded(window) ? counts_padding : !exclude})[0];
}

/// Gathers the elements of each bin, repeating its last ones if it is smaller than another.
Ports read_adaptive_max_pool(const Layer& layer) {
  const Port& x = layer.input(0);
  const Port sizes = convert(layer.input(1), ElementType::i64);
  Port places = constant(Tensor(ElementType::i64, {1, 1}));  // [bins, elements], in one channel.
  for (std::int64_t axis = 2; axis < rank_of(x); ++axis) {
    const Port size = size_at(x, axis);
    const Port bins = gather(sizes, axis - 2);
    const Port bin = unsqueeze(count_up(bins), {1});
    const Port first = bin * size / bins;
    const Port last = ((bin + 1) * size - 1) / bins;
    const Port longest = reduce(op::ReduceKind::maximum, last - first, {0, 1}, false) + 1;
    const Port along = minimum(first + count_up(longest), last);
    places = reshape_to(unsqueeze(places, {1, 3}) * size + unsqueeze(along, {0, 2}),
                        {sizes_at(places, {0}) * bins, integers({-1})});
  }
  const Port elements = gather(reshape(x, {0, 0, -1}), places, 2);
  const Port best = make_node(op::TopK{3}, {elements, integers({1})})->output(1);
  const Port row_starts = unsqueeze(count_up(size_at(places, 0)), {1}) * size_at(places, 1);
  const Port indices = gather(reshape(places, {-1}), row_starts + best);
  const Ports shape{sizes_at(x, {0, 1}), sizes};
  return {reshape_to(reduce(op::ReduceKind::maximum, elements, {3}, false), shape),
          convert(reshape_to(indices, shape), layer.data.get("index_element_type", ElementType::i64))};
}

/// Pools one axis at a time, multiplying by a matrix that has a row of averaging weights for each bin.
Port read_adaptive_average_pool(const Layer& layer) {
  Port x = layer.input(0);
  for (std::int64_t axis = 2; const std::int64_t bins : layer.constant_ints(1)) {
    if (bins == 1) {
      x = reduce(op::ReduceKind::mean, x, {axis++}, true);
      continue;
    }
    const Port size = sizes_at(x, {axis});
    const Port bin = unsqueeze(count_up(integers({bins})), {1});
    const Port position = count_up(size);
    const Port inside = binary(op::BinaryKind::logical_and, greater_equal(position, bin * size / bins),
                               less(position * bins, (bin + 1) * size));
    const Port counted = convert(inside, x.type());
    const std::string letters = std::string("abcdefgh").substr(0, layer.rank());
    std::string pooled = letters;
    const char along = std::exchange(pooled.at(normalize_axis(axis++, letters.size())), 'z');
    x = einsum(message("{},z{}->{}", letters, along, pooled),
               {x, counted / reduce(op::ReduceKind::sum, counted, {1}, true)});
  }
  return x;
}

Port padded_for_resize(const Layer& layer) {
  Shape before = layer.data.get("pads_begin", Shape{});
  Shape after = layer.data.get("pads_end", Shape{});
  if (!is_padded({.pads_begin = before, .pads_end = after})) return layer.input(0);
  before.resize(layer.rank());
  after.resize(layer.rank());
  return make_node(op::Pad{}, {layer.input(0), integers(before), integers(after)});
}

Port read_interpolate(const Layer& layer) {
  constexpr Names<6> modes{"nearest", "linear", "cubic", "linear_onnx", "bilinear_pillow", "bicubic_pillow"};
  constexpr std::array kinds{Resize::Mode::nearest, Resize::Mode::linear, Resize::Mode::cubic,
                             Resize::Mode::linear,  Resize::Mode::linear, Resize::Mode::cubic};
  const Attributes& data = layer.data;
  const std::size_t mode = data.choice("mode", modes, "");
  Resize op{.mode = kinds[mode], .cubic_coefficient = data.get("cube_coeff", -0.75F)};
  op.antialias = op.exclude_outside =
      modes[mode].ends_with("pillow") || (modes[mode] == "linear" && data.get("antialias", false));
  const bool rounds_simply = layer.opset < 4 && op.mode == Resize::Mode::nearest;
  op.rounding = static_cast<Resize::Rounding>(
      data.choice("nearest_mode", rounding_names, rounds_simply ? "simple" : rounding_names[0]));

  const bool by_scales = data.choice("shape_calculation_mode", {"sizes", "scales"}) == 1;
  const Port& target = layer.input(by_scales && layer.opset < 11 ? 2 : 1);
  if (layer.opset < 4) {
    op.axes = data.get<Shape>("axes");
    // The specification does not define the pixel coordinates, so this follows OpenVINO's behaviour.
    const bool spatial = op.axes.size() + 2 == layer.rank() &&
                         std::ranges::all_of(op.axes, [](std::int64_t axis) { return axis >= 2; });
    if (spatial || op.mode != Resize::Mode::linear) op.coordinates = Resize::Coordinates::asymmetric;
    if (data.get("align_corners", true)) op.coordinates = Resize::Coordinates::align_corners;
  } else {
    const std::size_t axes_input = layer.opset < 11 ? 3 : 2;
    if (layer.inputs.size() > axes_input) op.axes = layer.constant_ints(axes_input);
    if (!modes[mode].ends_with("pillow")) {
      op.coordinates = static_cast<Resize::Coordinates>(
          data.choice("coordinate_transformation_mode", coordinate_names, "half_pixel"));
    }
  }
  return make_node(op, {padded_for_resize(layer), target});
}

Port read_grid_sample(const Layer& layer) {
  return layer.apply(op::GridSample{
      static_cast<op::GridSample::Mode>(layer.data.choice("mode", grid_mode_names, "bilinear")),
      static_cast<op::GridSample::Padding>(layer.data.choice("padding_mode", grid_padding_names, "zeros")),
      layer.data.get("align_corners", false)})[0];
}

Port read_roi_align(const Layer& layer) {
  const Attributes& data = layer.data;
  const std::size_t alignment =
      data.choice("aligned_mode", {"asymmetric", "half_pixel_for_nn", "half_pixel"});
  const op::RoiAlign op{data.get<std::int64_t>("pooled_h"),
                        data.get<std::int64_t>("pooled_w"),
                        data.get<std::int64_t>("sampling_ratio"),
                        data.get<float>("spatial_scale"),
                        static_cast<op::RoiAlign::Mode>(data.choice("mode", roi_mode_names, "avg")),
                        alignment > 0};
  return make_node(op,
                   {layer.input(0), alignment == 2 ? layer.input(1) + 0.5F : layer.input(1), layer.input(2)});
}

Port read_roi_pooling(const Layer& layer) {
  layer.data.choice("method", {"max"});
  const Attributes& data = layer.data;
  return layer.apply(op::RoiPool{data.get<std::int64_t>("pooled_h"), data.get<std::int64_t>("pooled_w"),
                                 data.get<float>("spatial_scale")})[0];
}

Port read_detection_output(const Layer& layer) {
  const bool center_size = layer.data.choice("code_type", box_code_names, box_code_names[0]) == 1;
  // keep_top_k is a list, of which only the first counts.
  const auto keep = layer.data.get<Shape>("keep_top_k");
  Attributes data = layer.data;
  data.set("keep_top_k", keep.empty() ? std::int64_t{-1} : keep[0]);
  return layer.apply(data.fill(op::DetectionOutput{.center_size = center_size}))[0];
}

template <PixelFormat Format, bool Bgr>
Port read_yuv(const Layer& layer) {
  return layer.apply(op::YuvToRgb{Format, Bgr})[0];
}

op::Recurrent read_recurrent_op(const Attributes& data, Cell cell) {
  op::Recurrent op{.cell = cell,
                   .direction = static_cast<op::Recurrent::Direction>(
                       data.choice("direction", direction_names, "forward")),
                   .clip = data.get("clip", 0.0F),
                   .linear_before_reset = data.get("linear_before_reset", false)};
  const std::vector<std::string> words = split_list(data.get<std::string>("activations", ""));
  if (words.empty() || words == split_list(default_activations(cell))) return op;
  for (int pass = op.direction == op::Recurrent::Direction::bidirectional ? 2 : 1; pass > 0; --pass) {
    for (const std::string& word : words) {
      const auto found = std::ranges::find(activations(), word, &Activation::name);
      if (found == activations().end()) unsupported("activation '{}' is not supported", word);
      op.activations.push_back(found->kind);
    }
  }
  op.alphas = op.betas = std::vector<float>(op.activations.size());
  return op;
}

/// Reads an RNN, GRU or LSTM sequence layer. Its inputs are X, the states, the lengths, W, R and the bias.
Ports read_sequence(const Layer& layer, Cell cell) {
  const op::Recurrent op = read_recurrent_op(layer.data, cell);
  const std::size_t states = cell == Cell::lstm ? 2 : 1;
  Ports inputs{layer.input(0),          layer.input(states + 2), layer.input(states + 3),
               layer.input(states + 4), layer.input(states + 1), layer.input(1)};
  Port& bias = inputs[3];
  if (cell == Cell::lstm) {
    // IR orders the gates forget, input, cell, output. Our op orders them input, output, forget, cell.
    for (const std::size_t i : {1, 2}) inputs[i] = reorder_blocks(inputs[i], 1, 4, {1, 3, 0, 2});
    bias = reorder_blocks(bias, 1, 4, {1, 3, 0, 2, -1, -1, -1, -1});
    inputs.push_back(layer.input(2));
  } else {
    bias = op.linear_before_reset ? reorder_blocks(bias, 1, 4, {0, 1, 2, -1, -1, 3})
                                  : reorder_blocks(bias, 1, 1, {0, -1});
  }
  return make_node(op, inputs)->outputs();
}

/// Reads an RNN, GRU or LSTM cell layer, as a sequence of one step in one direction.
Ports read_cell(const Layer& layer, Cell cell) {
  const std::size_t states = cell == Cell::lstm ? 2 : 1;
  if (layer.inputs.size() > states + 4) unsupported("peepholes are not supported");
  Layer sequence{layer.opset, layer.data};
  for (std::size_t i = 0; i <= states; ++i) sequence.inputs.push_back(unsqueeze(layer.input(i), {1}));
  sequence.inputs.emplace_back(make_node(op::Broadcast{}, {integers({1}), sizes_at(layer.input(0), {0})}));
  for (std::size_t i = 1; i <= 3; ++i) sequence.inputs.push_back(unsqueeze(layer.input(states + i), {0}));
  Ports last = read_sequence(sequence, cell);
  last.erase(last.begin());
  for (Port& state : last) state = squeeze(state, {1});
  return last;
}

}  // namespace

void add_network_readers(LayerReaders& readers) {
  add_readers(readers, {
                           {"Convolution", read_convolution<false>},
                           {"GroupConvolution", read_convolution<true>},
                           {"ConvolutionBackpropData", read_transposed_convolution<false>},
                           {"GroupConvolutionBackpropData", read_transposed_convolution<true>},
                           {"DeformableConvolution", read_deformable_convolution},
                           {"AvgPool", read_average_pool},
                           {"AdaptiveAvgPool", read_adaptive_average_pool},
                           {"Interpolate", read_interpolate},
                           {"GridSample", read_grid_sample},
                           {"ROIAlign", read_roi_align},
                           {"ROIPooling", read_roi_pooling},
                           {"DetectionOutput", read_detection_output},
                           {"NV12toRGB", read_yuv<PixelFormat::nv12, false>},
                           {"NV12toBGR", read_yuv<PixelFormat::nv12, true>},
                           {"I420toRGB", read_yuv<PixelFormat::i420, false>},
                           {"I420toBGR", read_yuv<PixelFormat::i420, true>},
                       });
  readers["MaxPool"] = read_max_pool;
  readers["AdaptiveMaxPool"] = read_adaptive_max_pool;
  readers["RNNSequence"] = [](const Layer& layer) { return read_sequence(layer, Cell::rnn); };
  readers["GRUSequence"] = [](const Layer& layer) { return read_sequence(layer, Cell::gru); };
  readers["LSTMSequence"] = [](const Layer& layer) { return read_sequence(layer, Cell::lstm); };
  readers["RNNCell"] = [](const Layer& layer) { return read_cell(layer, Cell::rnn); };
  readers["GRUCell"] = [](const Layer& layer) { return read_cell(layer, Cell::gru); };
  readers["LSTMCell"] = [](const Layer& layer) { return read_cell(layer, Cell::lstm); };
}

}  // namespace ocellus::ir
