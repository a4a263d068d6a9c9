// The layers that compute each result from a sliding window of the input: pooling, resize and convolution.
#include <algorithm>

#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::opencl {
namespace {

constexpr std::size_t window_axes = 3;

/// Sets the last axes from `values`, and any axes before them to `otherwise`.
void set_axes(std::span<int, window_axes> target, const Shape& values, int otherwise) {
  std::ranges::fill(target, otherwise);
  std::ranges::transform(values, target.last(values.size()).begin(), narrow);
}

/// The window slides along the axes from `first` up to, but not including, `last`.
WindowShape window_shape_of(const LayerSpec& spec, std::size_t first, std::size_t last,
                            const op::Window& window) {
  const Shape out = spec.output_shape();
  WindowShape window_shape{narrow(element_count(out)), narrow(product(out, last, out.size()))};
  set_axes(window_shape.in, op::sizes_of(spec.input_shape(), first, last), 1);
  set_axes(window_shape.out, op::sizes_of(out, first, last), 1);
  set_axes(window_shape.taps, window.kernel, 1);
  set_axes(window_shape.strides, window.strides, 1);
  set_axes(window_shape.dilations, window.dilations, 1);
  set_axes(window_shape.pads_begin, window.pads_begin, 0);
  set_axes(window_shape.pads_end, window.pads_end, 0);
  return window_shape;
}

/// `inner` is the product of the sizes of the axes after the window's. Rows can have a pitch (a row stride)
/// only if that is just the tensors' last axis, which `by_rows` indicates.
Pitches pitches_of(const WindowShape& window_shape, bool by_rows, Locations inputs, Locations outputs) {
  return by_rows ? Pitches{pitch_of(inputs[0]), 0, pitch_of(outputs[0])}
                 : Pitches{window_shape.inner, 0, window_shape.inner};
}

const Op& inner_op(const Node& node) {
  return node.is<lowering::ChannelsLast>() ? node.as<lowering::ChannelsLast>()->op : node.op();
}

Layer make_pooling(const LayerSpec& spec) {
  const auto* average = inner_op(spec.node).as<op::AvgPool>();
  const op::Window& window =
      average != nullptr ? average->window : inner_op(spec.node).as<op::MaxPool>()->window;
  const bool channels_last = spec.node.is<lowering::ChannelsLast>();
  const std::size_t first = channels_last ? 1 : 2;
  const std::size_t last = first + window.kernel.size();
  const WindowShape window_shape = window_shape_of(
      spec, first, last, window.resolved(op::sizes_of(spec.input_shape(), first, last), window.kernel));
  const int averages = average != nullptr ? 1 : 0;
  const int counts_padding = average != nullptr && average->count_padding ? 1 : 0;
  const KernelEntry entry = spec.context.entry("windows.cl", "pool");
  return make_layer(
      {entry.name, channels_last}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
        queue.launch(entry, groups_for(window_shape.count), window_shape, averages, counts_padding,
                     pitches_of(window_shape, channels_last, inputs, outputs), inputs[0], outputs[0]);
      });
}

Layer make_resize(const LayerSpec& spec, const op::Resize& resize) {
  if (!value_of(spec.node.input(1))) return nullptr;
  const Shape in = spec.input_shape();
  const std::vector<op::ResizeTaps> taps = resize.taps(in, value_of(spec.node.input(1)));
  std::size_t first = 0;
  std::size_t last = in.size();
  while (first < last && lowering::is_identity_resize(taps[first], in[first])) ++first;
  while (first < last && lowering::is_identity_resize(taps[last - 1], in[last - 1])) --last;
  if (last - first > window_axes) return nullptr;

  // The kernel always resizes three axes. An unused one gets a single tap of weight 1.
  Shape indices(window_axes - (last - first), 0);
  std::vector<float> weights(indices.size(), 1);
  op::Window window;
  for (const op::ResizeTaps& axis : std::span(taps).subspan(first, last - first)) {
    window.kernel.push_back(axis.width);
    indices.insert(indices.end(), axis.indices.begin(), axis.indices.end());
    weights.insert(weights.end(), axis.weights.begin(), axis.weights.end());
  }
  const WindowShape window_shape = window_shape_of(spec, first, last, window);
  const Location index_table =
      spec.context.upload(Tensor::of({std::ssize(indices)}, indices).as(ElementType::i32));
  const Location weight_table = spec.context.upload(Tensor::of({std::ssize(weights)}, weights));
  const bool by_rows = last + 1 == in.size();
  const KernelEntry entry = spec.context.entry("windows.cl", "resize");
  return make_layer({.name = entry.name, .takes_pitch = by_rows, .absorbed_inputs = spec.constants_from(1)},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.launch(entry, groups_for(window_shape.count), window_shape, index_table,
                                   weight_table, pitches_of(window_shape, by_rows, inputs, outputs),
                                   inputs[0], outputs[0]);
                    });
}

/// A convolution of channels-first data, in which each channel is a plane.
Layer make_plane_convolution(const LayerSpec& spec) {
  const Shape in = spec.input_shape();
  if (in.size() > 2 + window_axes) return nullptr;
  const Shape spatial = op::sizes_of(in, 2);
  const Shape kernel = op::sizes_of(spec.input_shape(1), 2);
  const auto* forward = spec.node.as<op::Convolution>();
  const auto* backward = spec.node.as<op::TransposedConvolution>();
  const WindowShape window_shape =
      window_shape_of(spec, 2, in.size(),
                      forward != nullptr ? forward->window.resolved(spatial, kernel)
                                         : backward->resolved_window(spatial, kernel));
  const int transposed = forward != nullptr ? 0 : 1;
  const int groups = narrow(forward != nullptr ? forward->groups : backward->groups);
  const int channels = narrow(in[1] / groups);
  const int filters = narrow(spec.output_shape()[1] / groups);
  const KernelEntry entry = spec.context.entry("windows.cl", "convolve_planes");
  return make_layer({entry.name}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    queue.launch(entry, groups_for(window_shape.count), window_shape, transposed, groups, channels, filters,
                 inputs.size() > 2 ? 1 : 0, inputs[0], inputs[1], inputs.back(), outputs[0]);
  });
}

bool supports_windows(const Node& node) {
  if (node.output_count() != 1 || !lowering::is_f32(node)) return false;
  if (const auto* resize = node.as<op::Resize>()) return resize->coordinates != op::Resize::Coordinates::crop;
  if (const auto* pool = inner_op(node).as<op::MaxPool>()) return pool->window.kernel.size() <= window_axes;
  if (const auto* pool = inner_op(node).as<op::AvgPool>()) return pool->window.kernel.size() <= window_axes;
  return node.is<op::Convolution>() || node.is<op::TransposedConvolution>();
}

Layer make_windows(const LayerSpec& spec) {
  if (const auto* resize = spec.node.as<op::Resize>()) return make_resize(spec, *resize);
  return spec.node.inputs().size() == 1 ? make_pooling(spec) : make_plane_convolution(spec);
}

}  // namespace

const LayerFactory window_factory{supports_windows, make_windows};

}  // namespace ocellus::opencl
