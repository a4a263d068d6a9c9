#include <algorithm>

#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::opencl {
namespace {

constexpr std::size_t volume_axes = 3;

/// Fewer values are those of the last axes.
void set_axes(std::span<int, volume_axes> target, const Shape& values, int otherwise) {
  std::ranges::fill(target, otherwise);
  std::ranges::transform(values, target.last(values.size()).begin(), narrow);
}

/// The window lies over the axes from `first` to `last`.
Volume volume_of(const Site& site, std::size_t first, std::size_t last, const op::Window& window) {
  const Shape out = site.output_shape();
  Volume volume{narrow(element_count(out)), narrow(product(out, last, out.size()))};
  set_axes(volume.in, op::sizes_of(site.input_shape(), first, last), 1);
  set_axes(volume.out, op::sizes_of(out, first, last), 1);
  set_axes(volume.taps, window.kernel, 1);
  set_axes(volume.strides, window.strides, 1);
  set_axes(volume.dilations, window.dilations, 1);
  set_axes(volume.pads_begin, window.pads_begin, 0);
  set_axes(volume.pads_end, window.pads_end, 0);
  return volume;
}

/// Only where the volume's inner axis is the tensors' last can its rows lie apart.
Pitches pitches_of(const Volume& volume, bool by_rows, Locations inputs, Locations outputs) {
  return by_rows ? Pitches{pitch_of(inputs[0]), 0, pitch_of(outputs[0])}
                 : Pitches{volume.inner, 0, volume.inner};
}

const Op& inner_op(const Node& node) {
  return node.is<lowering::ChannelsLast>() ? node.as<lowering::ChannelsLast>()->op : node.op();
}

Layer make_pooling(const Site& site) {
  const auto* average = inner_op(site.node).as<op::AvgPool>();
  const op::Window& window =
      average != nullptr ? average->window : inner_op(site.node).as<op::MaxPool>()->window;
  const bool channels_last = site.node.is<lowering::ChannelsLast>();
  const std::size_t first = channels_last ? 1 : 2;
  const std::size_t last = first + window.kernel.size();
  const Volume volume = volume_of(
      site, first, last, window.resolved(op::sizes_of(site.input_shape(), first, last), window.kernel));
  const int averages = average != nullptr ? 1 : 0;
  const int counts_padding = average != nullptr && average->count_padding ? 1 : 0;
  const Entry entry = site.context.entry("windows.cl", "pool");
  return make_layer({entry.name, channels_last},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.launch(entry, groups_for(volume.count), volume, averages, counts_padding,
                                   pitches_of(volume, channels_last, inputs, outputs), inputs[0], outputs[0]);
                    });
}

Layer make_resize(const Site& site, const op::Resize& resize) {
  if (!value_of(site.node.input(1))) return nullptr;
  const Shape in = site.input_shape();
  const std::vector<op::ResizeTaps> taps = resize.taps(in, value_of(site.node.input(1)));
  std::size_t first = 0;
  std::size_t last = in.size();
  while (first < last && lowering::is_identity_resize(taps[first], in[first])) ++first;
  while (first < last && lowering::is_identity_resize(taps[last - 1], in[last - 1])) --last;
  if (last - first > volume_axes) return nullptr;

  // An axis that the volume has to spare takes its one position whole.
  Shape indices(volume_axes - (last - first), 0);
  std::vector<float> weights(indices.size(), 1);
  op::Window window;
  for (const op::ResizeTaps& axis : std::span(taps).subspan(first, last - first)) {
    window.kernel.push_back(axis.width);
    indices.insert(indices.end(), axis.indices.begin(), axis.indices.end());
    weights.insert(weights.end(), axis.weights.begin(), axis.weights.end());
  }
  const Volume volume = volume_of(site, first, last, window);
  const Location index_table =
      site.context.upload(Tensor::of({std::ssize(indices)}, indices).as(ElementType::i32));
  const Location weight_table = site.context.upload(Tensor::of({std::ssize(weights)}, weights));
  const bool by_rows = last + 1 == in.size();
  const Entry entry = site.context.entry("windows.cl", "resize");
  return make_layer({.name = entry.name, .takes_pitch = by_rows, .absorbed_inputs = site.constants_from(1)},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.launch(entry, groups_for(volume.count), volume, index_table, weight_table,
                                   pitches_of(volume, by_rows, inputs, outputs), inputs[0], outputs[0]);
                    });
}

Layer make_plane_convolution(const Site& site) {
  const Shape in = site.input_shape();
  if (in.size() > 2 + volume_axes) return nullptr;
  const Shape spatial = op::sizes_of(in, 2);
  const Shape kernel = op::sizes_of(site.input_shape(1), 2);
  const auto* forward = site.node.as<op::Convolution>();
  const auto* backward = site.node.as<op::TransposedConvolution>();
  const Volume volume = volume_of(site, 2, in.size(),
                                  forward != nullptr ? forward->window.resolved(spatial, kernel)
                                                     : backward->resolved_window(spatial, kernel));
  const int transposed = forward != nullptr ? 0 : 1;
  const int groups = narrow(forward != nullptr ? forward->groups : backward->groups);
  const int channels = narrow(in[1] / groups);
  const int filters = narrow(site.output_shape()[1] / groups);
  const Entry entry = site.context.entry("windows.cl", "convolve_planes");
  return make_layer({entry.name}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    queue.launch(entry, groups_for(volume.count), volume, transposed, groups, channels, filters,
                 inputs.size() > 2 ? 1 : 0, inputs[0], inputs[1], inputs.back(), outputs[0]);
  });
}

bool takes_windows(const Node& node) {
  if (node.output_count() != 1 || !lowering::is_f32(node)) return false;
  if (const auto* resize = node.as<op::Resize>()) return resize->coordinates != op::Resize::Coordinates::crop;
  if (const auto* pool = inner_op(node).as<op::MaxPool>()) return pool->window.kernel.size() <= volume_axes;
  if (const auto* pool = inner_op(node).as<op::AvgPool>()) return pool->window.kernel.size() <= volume_axes;
  return node.is<op::Convolution>() || node.is<op::TransposedConvolution>();
}

Layer make_windows(const Site& site) {
  if (const auto* resize = site.node.as<op::Resize>()) return make_resize(site, *resize);
  return site.node.inputs().size() == 1 ? make_pooling(site) : make_plane_convolution(site);
}

}  // namespace

const Family window_family{takes_windows, make_windows};

}  // namespace ocellus::opencl
