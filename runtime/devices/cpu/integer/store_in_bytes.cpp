// A node that can write bytes is replaced by one that does, and by a node that dequantises them. A reader
// that can take the bytes looks behind that second node, which disappears once no reader is left.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/integer/layers.hpp"
#include "runtime/devices/lowering/epilogues.hpp"
#include "runtime/devices/lowering/quantized_weights.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::cpu {
namespace {

using lowering::QuantizedWeights;

const QuantizedWeights* quantized_weights_of(const Node& node) {
  const auto* matmul = head_of(node).as<op::MatMul>();
  const bool is_dense = matmul != nullptr && static_shape(node.input(0)).size() > 1;
  return is_dense || channels_last<op::Convolution>(node) != nullptr
             ? node.input(1).node()->as<QuantizedWeights>()
             : nullptr;
}

/// Whether each output element is one of the input's.
bool selects_elements(const Node& node) {
  return keeps_element_order(node) || node.is<op::Concat>() || node.is<op::Split>() || node.is<op::Slice>() ||
         node.is<op::Transpose>() || repeats_pixels(node) || channels_last<op::MaxPool>(node) != nullptr;
}

/// The tensors that lead to a layer with quantised weights, through ops that can work on bytes.
std::set<Port> find_wanted(const Model& model) {
  std::set<Port> wanted;
  const Nodes nodes = model.ordered_nodes();
  for (const NodePtr& node : std::views::reverse(nodes)) {
    if (!has_elements(*node)) continue;
    const bool passes_on =
        selects_elements(*node) || lowering::is_elementwise(*node) || node->is<Requantize>();
    const bool is_wanted =
        std::ranges::any_of(node->outputs(), [&](const Port& output) { return wanted.contains(output); });
    if (quantized_weights_of(*node) != nullptr || (passes_on && is_wanted))
      wanted.insert(node->inputs().begin(), node->inputs().end());
  }
  return wanted;
}

/// Wraps an op in Quantized, and gives it the bytes behind its data and behind the tensors that it adds.
/// Returns the result's values.
Port quantized_node(const Op& op, Ports inputs, const ByteGrid& output, const std::string& name,
                    const QuantizedWeights* weights = nullptr) {
  Quantized quantized{op, std::vector<ByteGrid>(inputs.size()), output};
  const auto take_bytes = [&](std::size_t index) {
    if (auto stored = StoredBytes::behind(inputs[index])) {
      inputs[index] = stored->port;
      quantized.grids[index] = std::move(stored->grid);
    }
  };
  take_bytes(0);
  for (const EpilogueStep& step : epilogue_of(op)) {
    if (arithmetic_of(step.op) == Arithmetic::add) take_bytes(*step.input);
  }
  if (weights != nullptr) {
    inputs[1] = constant(weights->levels);
    quantized.grids[1] = {weights->scales, std::vector<float>(weights->scales.size())};
  }
  const Port result = make_node(std::move(quantized), inputs, name);
  return output ? StoredBytes{result, output}.dequantized() : result;
}

/// Requantize's table for values that are on this grid already.
Port table_for(const ByteGrid& grid) {
  const float step = grid.steps[0];
  const float zero = grid.zeros[0];
  std::vector<float> values;
  for (const float value : {1 / step, zero, 0.0F, 255.0F, step, -zero * step})
    values.insert(values.end(), grid.steps.size(), value);
  return constant(Tensor::of({grid_rows, std::ssize(grid.steps)}, values));
}

/// The grid of a Concat of these parts.
std::optional<ByteGrid> joined_grid(const Node& node, const std::vector<StoredBytes>& parts) {
  const std::size_t rank = node.output_info().shape.rank();
  const bool joins_channels = normalize_axis(node.as<op::Concat>()->axis, rank) + 1 == rank;
  ByteGrid joined = parts.front().grid;
  for (const StoredBytes& part : std::span(parts).subspan(1)) {
    if (!joins_channels && part.grid != joined) return std::nullopt;
    if (!joins_channels) continue;
    joined.steps.insert(joined.steps.end(), part.grid.steps.begin(), part.grid.steps.end());
    joined.zeros.insert(joined.zeros.end(), part.grid.zeros.begin(), part.grid.zeros.end());
  }
  return joined;
}

/// The grid of an output of an op that copies from its first input, which is on `grid`.
std::optional<ByteGrid> copied_grid(const Node& node, std::size_t index, const ByteGrid& grid) {
  const std::int64_t channels = node.output_info(index).shape.to_shape().back();
  if (grid.is_uniform()) return grid.resized(channels);
  if (channels == std::ssize(grid.steps)) return grid;
  if (const auto ranges = slice_ranges(node)) return grid.part(ranges->back().start, channels);
  if (!node.is<op::Split>()) return std::nullopt;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < index; ++i) first += node.output_info(i).shape.to_shape().back();
  return grid.part(first, channels);
}

/// The bytes of a per-tensor Dequantize's input, such as a model's input.
Ports dequantize_bytes(const Node& node) {
  const Port& x = node.input(0);
  if (size_of(x.type()) != 1 || !has_constant_trailing_inputs(node) || static_shape(x).empty()) return {};
  const Tensor& scale = value_of(node.input(1));
  const Tensor& zero = value_of(node.input(2));
  if (scale.size() != 1 || zero.size() != 1 || !std::isnormal(scale.item<float>()) || scale.item<float>() < 0)
    return {};
  const float offset = is_signed(x.type()) ? 128 : 0;
  StoredBytes stored{
      x, ByteGrid{{scale.item<float>()}, {zero.item<float>() + offset}}.resized(static_shape(x).back())};
  if (is_signed(x.type())) {
    std::vector<std::uint8_t> flipped(256);
    std::iota(flipped.begin(), flipped.end(), std::uint8_t{128});
    stored.port = make_node(Lookup{Tensor::of({256}, flipped)}, {x}, node.name());
  }
  return {stored.dequantized()};
}

class ByteRule {
 public:
  explicit ByteRule(const Model& model) : consumers_(model), wanted_(find_wanted(model)) {}

  Ports operator()(const NodePtr& node) const {
    if (!has_elements(*node) || node->is<op::Result>() || node->output_info().type != ElementType::f32)
      return {};
    if (selects_elements(*node)) return select(node);
    if (node->is<op::Dequantize>()) return wanted_.contains(node) ? dequantize_bytes(*node) : Ports{};
    const ByteGrid output = output_grid(node);
    if (const QuantizedWeights* weights = quantized_weights_of(*node)) {
      const std::optional<StoredBytes> input = StoredBytes::behind(node->input(0));
      if (input && runs_in_integers(*node, input->grid, weights->levels))
        return {quantized_node(node->op(), node->inputs(), output, node->name(), weights)};
    }
    if (!output) return {};
    if (node->is<Fused>()) return {quantize_after_float_layer(*node, output)};
    const Port found = by_lookup_table(node, output);
    return {found ? StoredBytes{found, output}.dequantized() : fuse_elementwise(*node, output)};
  }

 private:
  /// The grid of the node's output, if that should be stored as bytes.
  ByteGrid output_grid(const NodePtr& node) const {
    const auto* fused = node->as<Fused>();
    const Op& last = fused != nullptr ? fused->epilogue.back() : node->op();
    if (last.as<Requantize>() == nullptr || !wanted_.contains(node)) return {};
    return byte_grid_of(value_of(node->inputs().back())).value_or(ByteGrid());
  }

  static Port quantize_after_float_layer(const Node& node, const ByteGrid& output) {
    Fused fused = *node.as<Fused>();
    fused.epilogue.pop_back();
    const Port values = make_node(fused.epilogue.empty() ? fused.head : Op(fused),
                                  {node.inputs().begin(), node.inputs().end() - 1}, node.name());
    return quantized_node(Elementwise{{Requantize{}}}, {values, node.inputs().back()}, output, node.name());
  }

  /// Makes one layer of a Requantize and the elementwise ops before it.
  Port fuse_elementwise(const Node& requantize, const ByteGrid& output) const {
    constexpr std::size_t max_steps = 8;
    Ports inputs = requantize.inputs();
    const Shape shape = static_shape(inputs[0]);
    if (const Node& source = *inputs[0].node(); source.is<op::Transpose>() && consumers_.sole(inputs[0]) &&
                                                transpose_order(source) == Shape{0, 2, 3, 1}) {
      const Quantized planes{RequantizePlanes{}, {{}, {}}, output};
      return StoredBytes{make_node(planes, {source.input(0), inputs[1]}, requantize.name()), output}
          .dequantized();
    }
    Elementwise fused{{Requantize{}}};
    while (fused.steps.size() < max_steps && consumers_.sole(inputs[0])) {
      const NodePtr step = inputs[0].node();
      if (!lowering::is_fusable_elementwise(step->op())) break;
      Ports operands = step->inputs();
      if (lowering::is_add_or_multiply(*step) && static_shape(operands[0]) != shape)
        std::swap(operands[0], operands[1]);
      if (operands.size() > 1) operands[1] = lowering::as_operand(operands[1], shape);
      if (static_shape(operands[0]) != shape || !operands.back()) break;
      fused.steps.insert(fused.steps.begin(), step->op());
      operands.insert(operands.end(), inputs.begin() + 1, inputs.end());
      inputs = std::move(operands);
    }
    return quantized_node(fused, inputs, output, requantize.name());
  }

  /// Runs an op that only selects elements on the bytes behind its inputs.
  Ports select(const NodePtr& node) const {
    Ports inputs = node->inputs();
    std::vector<StoredBytes> parts;
    for (Port& input : std::span(inputs).first(node->is<op::Concat>() ? inputs.size() : 1)) {
      const std::optional<StoredBytes> stored = StoredBytes::behind(input);
      if (!stored) return {};
      input = parts.emplace_back(*stored).port;
    }
    const ByteGrid& grid = parts.front().grid;
    if (node->output_info().shape.rank() == 0) return {};
    if (!selects_bytes(*node)) {
      // Only floats have a kernel for this op. Its results are still on the grid, for the layer that needs
      // them.
      if (node->output_count() > 1 || !wanted_.contains(node) || !grid.is_uniform() ||
          channels_last<op::MaxPool>(*node) != nullptr)
        return {};
      const ByteGrid output = grid.resized(static_shape(node).back());
      return {quantized_node(Elementwise{{Requantize{}}}, {node, table_for(output)}, output, node->name())};
    }
    Ports outputs = make_node(node->op(), inputs, node->name())->outputs();
    for (Port& output : outputs) {
      const std::optional<ByteGrid> own =
          node->is<op::Concat>() ? joined_grid(*node, parts) : copied_grid(*node, output.index(), grid);
      if (!own) return {};
      output = StoredBytes{output, *own}.dequantized();
    }
    return outputs;
  }

  static bool selects_bytes(const Node& node) {
    const auto* pool = channels_last<op::MaxPool>(node);
    if (pool == nullptr) return repeats_pixels(node) || make_copy(node) != nullptr;
    // No byte stands for the maximum of a window that has only padding.
    const Geometry geometry(node, pool->window);
    return std::ranges::all_of(std::array{geometry.y, geometry.x}, [](const WindowAxis& axis) {
      for (std::int64_t position = 0; position < axis.output; ++position) {
        if (axis.taps_inside(position).count == 0) return false;
      }
      return true;
    });
  }

  Consumers consumers_;
  std::set<Port> wanted_;
};

}  // namespace

void store_in_bytes(const Model& model) {
  rewrite(model, ByteRule(model));
  lowering::fold_quantized_weights(model);
}

Port values_of_output(const NodePtr& node) {
  const ByteGrid& grid = node->as<Quantized>()->output;
  return grid ? StoredBytes{node, grid}.dequantized() : Port(node);
}

}  // namespace ocellus::cpu
