#include "runtime/ops/quantization.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::lowering {
namespace {

/// The rows of Requantize's table, as constant expressions that broadcast to the data.
using GridPorts = std::array<Port, grid_rows>;

Port number(double value) { return constant(Tensor::scalar(static_cast<float>(value))); }

std::optional<GridPorts> fake_quantize_grid(const Node& node) {
  // The inputs are the data, input_low, input_high, output_low and output_high.
  const Ports& in = node.inputs();
  const Port steps = number(static_cast<double>(node.as<op::FakeQuantize>()->levels - 1));
  const Port range = in[2] - in[1];
  // A range that is empty or reversed is a step function, which has no grid.
  const auto widths =
      range.node()->op().run(std::array{value_of(in[2]), value_of(in[1])}).front().to_vector<float>();
  if (!std::ranges::all_of(widths, [](float width) { return width > 0; })) return std::nullopt;
  const Port scale = steps / range;
  return GridPorts{scale, number(0) - in[1] * scale, number(0), steps, (in[4] - in[3]) / steps, in[3]};
}

std::optional<GridPorts> quantize_dequantize_grid(const Node& quantize, const Node& dequantize) {
  const ElementType type = quantize.output_info().type;
  if (!is_integer(type) || size_of(type) > 2) return std::nullopt;
  const double levels = std::exp2(8 * size_of(type));
  const double lowest = is_signed(type) ? -levels / 2 : 0;
  const Port zero = convert(quantize.input(2), ElementType::f32);
  const Port& scale = dequantize.input(1);
  // The zero point is added after rounding, so that ties round as they do in Quantize.
  return GridPorts{number(1) / quantize.input(1),
                   number(0),
                   number(lowest) - zero,
                   number(lowest + levels - 1) - zero,
                   scale,
                   (zero - convert(dequantize.input(2), ElementType::f32)) * scale};
}

Port make_requantize(const Port& x, const GridPorts& grid) {
  const Shape shape = static_shape(x);
  const bool by_channel = !shape.empty() && std::ranges::all_of(grid, [](const Port& row) {
    const Shape sizes = static_shape(row);
    return sizes.empty() || element_count(sizes) == sizes.back();
  });
  if (!by_channel) {
    return unary(op::UnaryKind::round,
                 minimum(maximum(x * grid[in_scale] + grid[in_shift], grid[lowest_level]),
                         grid[highest_level])) *
               grid[out_scale] +
           grid[out_shift];
  }
  Ports rows;
  for (const Port& row : grid)
    rows.emplace_back(make_node(op::Broadcast{}, {reshape(row, {-1}), integers({1, shape.back()})}));
  return make_node(Requantize{}, {x, concat(rows, 0)});
}

Ports lower(const NodePtr& node) {
  if (!has_elements(*node) || node->output_info().type != ElementType::f32 ||
      !has_constant_trailing_inputs(*node))
    return {};
  const Node& source = *node->input(0).node();
  std::optional<GridPorts> grid;
  Port x = node->input(0);
  if (node->is<op::FakeQuantize>()) {
    grid = fake_quantize_grid(*node);
  } else if (node->is<op::Dequantize>() && source.is<op::Quantize>() &&
             has_constant_trailing_inputs(source)) {
    x = source.input(0);
    if (x.type() == ElementType::f32) grid = quantize_dequantize_grid(source, *node);
  }
  return grid && x.info().shape == node->output_info().shape ? Ports{make_requantize(x, *grid)} : Ports{};
}

}  // namespace

void lower_quantization(const Model& model) { rewrite(model, lower); }

}  // namespace ocellus::lowering
