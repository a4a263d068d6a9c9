#include "runtime/devices/opencl/layers/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/core/check.hpp"
#include "runtime/ops/convolution.hpp"

namespace ocellus::opencl {
namespace {

using WeightLayout = Convolver::WeightLayout;

/// Larger weights, such as a quantised model's integers, would often overflow f16 in a sum of 16 products,
/// and smaller ones lose their digits.
bool fits_f16(const Tensor& weights) {
  float largest = 0;
  for (const float weight : weights.values<float>()) largest = std::max(largest, std::abs(weight));
  return largest >= 0x1p-10F && largest <= 16;
}

/// Calls `put(group, filter, tap, channel, weight)`.
template <class Put>
void for_each_weight(const Tensor& weights, const WeightLayout& at, const Geometry& g, int groups,
                     const Put& put) {
  const float* const values = weights.data<float>();
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t filter = 0; filter < g.filters; ++filter) {
      for (std::int64_t tap = 0; tap < std::int64_t{g.y.taps} * g.x.taps; ++tap) {
        const float* from = values + at.first + group * at.group + filter * at.filter +
                            tap / g.x.taps * at.tap_y + tap % g.x.taps * at.tap_x;
        for (std::int64_t channel = 0; channel < g.channels; ++channel)
          put(group, filter, tap, channel, from[channel * at.channel]);
      }
    }
  }
}

Tensor pack_in_tiles(const Tensor& weights, const WeightLayout& layout, const Geometry& g, int groups) {
  const std::int64_t tap_depth = divide_up(g.channels, 4) * 4;
  const std::int64_t depth = divide_up(tap_depth * g.y.taps * g.x.taps, tile_depth) * tile_depth;
  const std::int64_t tiles = divide_up(g.filters, tile_columns);
  Tensor packed(ElementType::f32, {groups, tiles, depth, tile_columns});
  float* const to = packed.data<float>();
  for_each_weight(
      weights, layout, g, groups, [&](auto group, auto filter, auto tap, auto channel, float weight) {
        const std::int64_t row = (group * tiles + filter / tile_columns) * depth + tap * tap_depth + channel;
        to[row * tile_columns + filter % tile_columns] = weight;
      });
  return packed;
}

Tensor pack_by_tap(const Tensor& weights, const WeightLayout& layout, const Geometry& g, int groups) {
  const std::int64_t width = divide_up(groups, 4) * 4;
  Tensor packed(ElementType::f32, {g.y.taps, g.x.taps, width});
  float* const to = packed.data<float>();
  for_each_weight(weights, layout, g, groups,
                  [&](auto group, auto /*filter*/, auto tap, auto /*channel*/, float weight) {
                    to[tap * width + group] = weight;
                  });
  return packed;
}

std::vector<Convolver> convolution_launches(const LayerSpec& spec, const op::Convolution& op) {
  const Shape in = spec.input_shape();
  const Shape out = spec.output_shape();
  const Tensor& weights = value_of(spec.node.input(1));
  const Shape& sizes = weights.shape();
  const auto convolution_axis = [&](std::size_t axis) {
    const int count = narrow(out[1 + axis]);
    return ConvolutionAxis{narrow(in[1 + axis]),
                           count,
                           narrow(sizes[2 + axis]),
                           narrow(op.window.strides[axis]),
                           narrow(op.window.dilations[axis]),
                           narrow(-op.window.pads_begin[axis]),
                           count,
                           1,
                           0};
  };
  const Geometry geometry{narrow(in[0]), narrow(sizes[1]), narrow(sizes[0] / op.groups), convolution_axis(0),
                          convolution_axis(1)};
  const Shape steps = strides_of(sizes);
  return {{spec,
           weights,
           {0, geometry.filters * steps[0], steps[0], steps[1], steps[2], 1},
           geometry,
           narrow(op.groups)}};
}

/// One phase of a transposed convolution. The outputs whose positions are equal modulo the stride form an
/// ordinary convolution with a subset of the taps.
struct Phase {
  ConvolutionAxis convolution_axis;
  std::int64_t first_tap = 0;
  std::int64_t tap_step = 1;
};

std::vector<Phase> phases_of(const op::Window& window, std::size_t axis, std::int64_t in, std::int64_t out) {
  const std::int64_t stride = window.strides[axis];
  const std::int64_t dilation = window.dilations[axis];
  const std::int64_t common = std::gcd(stride, dilation);
  std::vector<Phase> phases;
  for (std::int64_t start = 0; start < std::min(stride, out); ++start) {
    const auto reach = [&](std::int64_t tap) { return start + window.pads_begin[axis] - tap * dilation; };
    std::int64_t first = 0;
    while (first < window.kernel[axis] && reach(first) % stride != 0) ++first;
    const std::int64_t taps = divide_up(window.kernel[axis] - first, stride / common);
    const ConvolutionAxis convolution_axis{narrow(in),
                                           narrow(divide_up(out - start, stride)),
                                           narrow(taps),
                                           1,
                                           narrow(-dilation / common),
                                           narrow(reach(first) / stride),
                                           narrow(out),
                                           narrow(stride),
                                           narrow(start)};
    phases.push_back({convolution_axis, first, stride / common});
  }
  return phases;
}

std::vector<Convolver> transposed_launches(const LayerSpec& spec, const op::TransposedConvolution& op) {
  const Shape in = spec.input_shape();
  const Shape out = spec.output_shape();
  const Tensor& weights = value_of(spec.node.input(1));
  const Shape steps = strides_of(weights.shape());
  const std::int64_t channels = in[3] / op.groups;
  std::vector<Convolver> launches;
  for (const Phase& y : phases_of(op.window, 0, in[1], out[1])) {
    for (const Phase& x : phases_of(op.window, 1, in[2], out[2])) {
      const WeightLayout layout{y.first_tap * steps[2] + x.first_tap,
                                channels * steps[0],
                                steps[1],
                                steps[0],
                                y.tap_step * steps[2],
                                x.tap_step};
      const Geometry geometry{narrow(in[0]), narrow(channels), narrow(weights.shape()[1]), y.convolution_axis,
                              x.convolution_axis};
      launches.emplace_back(spec, weights, layout, geometry, narrow(op.groups));
    }
  }
  return launches;
}

bool supports_convolution(const Node& node) {
  return lowering::channels_last<op::Convolution>(node) != nullptr ||
         lowering::channels_last<op::TransposedConvolution>(node) != nullptr;
}

Layer make_convolution(const LayerSpec& spec) {
  const auto* op = lowering::channels_last<op::Convolution>(spec.node);
  const std::vector<Convolver> launches =
      op != nullptr
          ? convolution_launches(spec, *op)
          : transposed_launches(spec, *lowering::channels_last<op::TransposedConvolution>(spec.node));
  const Epilogue epilogue(spec);
  Kernel::Traits traits{
      .name = launches.front().name(), .takes_pitch = true, .absorbed_inputs = epilogue.absorbed()};
  traits.absorbed_inputs.push_back(1);
  for (const Convolver& launch : launches) traits.flops += launch.flops();
  return make_layer(traits, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    for (const Convolver& launch : launches)
      launch.enqueue(queue, inputs[0], epilogue.store_args(inputs, outputs[0]));
  });
}

}  // namespace

const LayerFactory convolution_factory{supports_convolution, make_convolution};

Convolver::Convolver(const LayerSpec& spec, const Tensor& weights, const WeightLayout& layout,
                     const Geometry& geometry, int groups)
    : geometry_(geometry) {
  const Geometry& g = geometry;
  const std::int64_t positions = std::int64_t{g.samples} * g.y.count * g.x.count;
  flops_ = 2.0 * static_cast<double>(positions) * groups * g.filters * g.channels * g.y.taps * g.x.taps;
  const bool half_precision = spec.half_precision && fits_f16(weights);
  const bool depthwise = g.channels == 1 && g.filters == 1;
  const std::string form =
      message("{} {} {} {}", Shape{layout.first, layout.group, layout.filter, layout.tap_y, layout.tap_x},
              g.y.taps, g.x.taps, groups);
  weights_ = spec.packed(weights, form, [&] {
    return (depthwise ? pack_by_tap : pack_in_tiles)(weights, layout, g, groups)
        .as(half_precision ? ElementType::f16 : ElementType::f32);
  });

  if (depthwise) {
    geometry_.channels = geometry_.filters = groups;
    entry_ = spec.context.entry("gemm.cl", "convolve_depthwise", half_precision);
    groups_ = groups_for(divide_up(positions, 4) * divide_up(groups, 4));
    return;
  }
  // With so few output pixels, a GEMM tile would be nearly empty.
  const bool few = positions <= tile_rows / 4;
  entry_ = spec.context.entry("gemm.cl", few ? "convolve_few" : "convolve", half_precision);
  groups_ = {divide_up(positions, few ? 4 : tile_rows), divide_up(g.filters, tile_columns), groups};
}

Convolver Convolver::of_rows(const LayerSpec& spec, const Tensor& matrix, bool transposed, std::int64_t rows,
                             std::int64_t depth) {
  const std::int64_t columns = std::ssize(matrix) / depth;
  const ConvolutionAxis single{.in = 1, .count = 1, .taps = 1, .out = 1};
  const WeightLayout layout{.filter = transposed ? depth : 1, .channel = transposed ? 1 : columns};
  return {spec, matrix, layout, {narrow(rows), narrow(depth), narrow(columns), single, single}, 1};
}

void Convolver::enqueue(CommandQueue& queue, const Location& input, const StoreArgs& store_args) const {
  queue.launch(entry_, groups_, geometry_, input, weights_, store_args.epilogue, store_args.operand,
               store_args.output, store_args.pitches);
}

}  // namespace ocellus::opencl
