#include <algorithm>
#include <map>

#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/integer/ops.hpp"
#include "runtime/devices/cpu/layers/geometry.hpp"
#include "runtime/devices/lowering/quantized_weights.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/pooling.hpp"

namespace ocellus::cpu {
namespace {

bool is_requantized_by(const Port& port, const Tensor& table) {
  return port.node()->is<Requantize>() && value_of(port.node()->input(1)) == table;
}

/// Creates Requantize nodes, but no two alike.
class Requantizer {
 public:
  Port operator()(const Port& x, const Tensor& table) {
    const bool keeps_its_grid = x.node()->is<Requantize>() && is_idempotent(table);
    if (keeps_its_grid && is_requantized_by(x, table)) return x;
    Ports& made = made_[x];
    const auto found =
        std::ranges::find_if(made, [&](const Port& port) { return is_requantized_by(port, table); });
    return found != made.end() ? *found : made.emplace_back(make_node(Requantize{}, {x, constant(table)}));
  }

 private:
  /// A FakeQuantize whose output range differs from its input range is not.
  static bool is_idempotent(const Tensor& table) {
    const ConstRows rows{table.data<float>(), table.shape().back()};
    for (std::int64_t c = 0; c < rows.pitch; ++c) {
      for (const float level : {rows.row(lowest_level)[c], rows.row(highest_level)[c]}) {
        const float value = level * rows.row(out_scale)[c] + rows.row(out_shift)[c];
        if (!(std::abs(value * rows.row(in_scale)[c] + rows.row(in_shift)[c] - level) < 0.25F)) return false;
      }
    }
    return true;
  }

  std::map<Port, Ports> made_;
};

Tensor table_columns(const Tensor& table, std::int64_t first, std::int64_t count) {
  Tensor part(ElementType::f32, {grid_rows, count});
  copy_rows(ConstRows{table.data<float>() + first, table.shape().back()}, {part.data<float>(), count},
            {grid_rows, count});
  return part;
}

class HoistRule {
 public:
  explicit HoistRule(const Model& model) : consumers_(model) {}

  Ports operator()(const NodePtr& node) {
    if (!node->is<Requantize>() || !byte_grid_of(value_of(node->input(1)))) return {};
    const Port moved = hoisted(node->input(0), value_of(node->input(1)), 8);
    return {moved};
  }

 private:
  Port hoisted(const Port& x, const Tensor& table, int depth) {
    const Node& node = *x.node();
    if (depth == 0 || !consumers_.sole(x) || !has_elements(node) || static_shape(x).size() != 4)
      return requantize_(x, table);
    Ports inputs = node.inputs();
    const auto* concat = node.as<op::Concat>();
    if (concat != nullptr && normalize_axis(concat->axis, 4) == 3 &&
        std::ranges::all_of(inputs, has_channels)) {
      for (std::int64_t first = 0; Port & part : inputs) {
        const std::int64_t channels = static_shape(part).back();
        part = hoisted(part, table_columns(table, first, channels), depth - 1);
        first += channels;
      }
    } else if (repeats_pixels(node) || (channels_last<op::MaxPool>(node) != nullptr && is_raw(inputs[0]))) {
      inputs[0] = hoisted(inputs[0], table, depth - 1);
    } else {
      return requantize_(x, table);
    }
    return make_node(node.op(), inputs, node.name());
  }

  static bool has_channels(const Port& part) { return static_shape(part).back() > 0; }
  /// A tensor that is quantised already is better pooled first, which makes it smaller.
  bool is_raw(const Port& port) const { return !port.node()->is<Requantize>() && consumers_.sole(port); }

  Consumers consumers_;
  Requantizer requantize_;
};

/// An average whose divisor is the same everywhere is a depthwise convolution, which can read bytes.
Port average_as_convolution(const Node& node) {
  constexpr std::int64_t max_taps = 64;
  const auto* pool = channels_last<op::AvgPool>(node);
  if (pool == nullptr || !node.input(0).node()->is<Requantize>()) return {};
  const Geometry g(node, pool->window);
  const auto has_one_divisor = [&](const WindowAxis& axis, std::int64_t pad_end) {
    return !axis.reads_padding() ||
           (pool->count_padding && axis.span(axis.output) <= axis.pad + axis.input + pad_end);
  };
  if (g.taps() > max_taps || !has_one_divisor(g.y, pool->window.pads_end[0]) ||
      !has_one_divisor(g.x, pool->window.pads_end[1]))
    return {};
  const float share = 1 / static_cast<float>(g.taps());
  const Tensor weights(ElementType::f32, {g.channels, 1, g.y.kernel, g.x.kernel});
  std::ranges::fill(weights.values<float>(), share);
  const auto levels = lowering::QuantizedWeights::of(weights, std::vector(g.channels, share));
  op::Window window = pool->window;
  window.ceil = false;
  const Port sum = make_node(ChannelsLast{op::Convolution{window, g.channels}},
                             {node.input(0), make_node(levels.value())});
  return sum.shape() == node.output_info().shape ? sum : Port();
}

}  // namespace

void prepare_for_integers(const Model& model) {
  if (const DotProducts products = dot_products(); products.pairs || products.quads)
    lowering::keep_quantized_weights(model);
}

void quantize_early(const Model& model) {
  // Repeats go first, because they hide that a tensor has only one reader.
  rewrite(model, [requantize = Requantizer()](const NodePtr& node) mutable {
    if (node->is<Requantize>()) return Ports{requantize(node->input(0), value_of(node->input(1)))};
    const Port sum = average_as_convolution(*node);
    return sum ? Ports{sum} : Ports{};
  });
  rewrite(model, HoistRule(model));
}

}  // namespace ocellus::cpu
