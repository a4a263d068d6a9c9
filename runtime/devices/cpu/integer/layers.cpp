#include "runtime/devices/cpu/integer/layers.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"

namespace ocellus::cpu {
namespace {

/// The geometry of a convolution or a matrix multiplication.
std::optional<Geometry> weighted_geometry(const Node& node) {
  if (const auto* convolution = channels_last<op::Convolution>(node))
    return Geometry(node, convolution->window, convolution->groups);
  if (head_of(node).as<op::MatMul>() == nullptr) return std::nullopt;
  return Geometry(static_shape(node.input(0)), node.output_info().shape.to_shape().back());
}

bool is_depthwise(const Geometry& g) {
  return !g.is_dense() && g.groups == g.channels && g.groups == g.filters;
}

float nearest_byte(float value) { return std::clamp(std::rint(value), 0.0F, 255.0F); }

Layer choose_integer_layer(const Node& node, bool masked, WeightCache& cache) {
  if (Layer layer = make_integer_elementwise(node)) return layer;
  if (!node.is<Quantized>()) return make_byte_resampling(node);
  const Geometry geometry = weighted_geometry(node).value();
  if (is_depthwise(geometry)) return make_integer_depthwise(node, geometry);
  const Packing packing = packing_for(value_of(node.input(1))).value();
  if (Layer layer = make_integer_winograd(node, geometry, packing, masked, cache)) return layer;
  return make_integer_direct(node, geometry, packing, cache);
}

}  // namespace

bool runs_in_integers(const Node& node, const ByteGrid& input, const Tensor& levels) {
  const Geometry geometry = weighted_geometry(node).value();
  if (is_depthwise(geometry)) return true;
  // Padding needs a byte that stands for 0. A range that was saved in f16 misses it by up to this much.
  constexpr float tolerance = 0.125F;
  const bool has_zero = std::abs(input.zeros[0] - nearest_byte(input.zeros[0])) <= tolerance;
  return input.is_uniform() && packing_for(levels) &&
         (has_zero || (!geometry.x.reads_padding() && !geometry.y.reads_padding()));
}

int input_zero_of(const Node& node) {
  return static_cast<int>(nearest_byte(node.as<Quantized>()->grids[0].zeros[0]));
}

std::byte* LineLoader::pad(std::byte* to, std::int64_t pixels) const {
  if (pixels == 0) return to;
  const std::int64_t levels = pixels * (g.channels / g.groups);
  if (packing == Packing::pairs) {
    std::fill_n(reinterpret_cast<std::int16_t*>(to), levels, static_cast<std::int16_t>(zero));
  } else {
    std::fill_n(to, levels, static_cast<std::byte>(zero ^ dot_products().quad_offset));
  }
  return to + pixels * pixel_bytes();
}

void LineLoader::load(const ByteLines& input, std::int64_t top, std::int64_t y, std::int64_t group,
                      WindowAxis::Taps columns, std::byte* to) const {
  const std::int64_t first = std::max<std::int64_t>(columns.first, 0);
  const std::int64_t inside = std::min(columns.first + columns.count, g.x.input) - first;
  if (y < 0 || y >= g.y.input || inside <= 0) {
    pad(to, columns.count);
    return;
  }
  const std::int64_t channels = g.channels / g.groups;
  const RowsOf<std::byte> pixels{pad(to, first - columns.first), channels * level_bytes(packing)};
  load_levels(packing, input[top + y].from(first, group * channels), pixels, {inside, channels});
  pad(pixels.row(inside), columns.first + columns.count - first - inside);
}

Layer make_integer_layer(const Node& node, WeightCache& weights) {
  return choose_integer_layer(node, false, weights);
}

Layer make_masked_integer_layer(const Node& node, WeightCache& weights) {
  return choose_integer_layer(node, true, weights);
}

}  // namespace ocellus::cpu
