#include "runtime/incremental/masked_graph.hpp"

#include <algorithm>

#include "runtime/devices/cpu/cpu_device.hpp"
#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/layers/geometry.hpp"
#include "runtime/devices/lowering/quantized.hpp"
#include "runtime/incremental/alignment.hpp"
#include "runtime/incremental/masked_nodes.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/passes/constant_folding.hpp"

namespace ocellus::incremental {
namespace {

using cpu::static_shape;

Model lowered_for(const Model& model, const ImageTensorFormat& format) {
  const NodePtr image = parameter(ElementType::f32, Shape{1, format.height, format.width, format.channels()});
  // The lowering cancels this transpose against its own.
  const Port input = format.channels_last ? Port(image) : transpose(image, {0, 3, 1, 2});
  Model lowered(inline_model(model, {input}), {image});
  cpu::prepare_for_integers(lowered);
  fold_constants(lowered);
  cpu::lower_to_layers(lowered);
  cpu::choose_dynamic_layers(lowered, false);
  return lowered;
}

MapSize size_of_map(const Port& map) {
  const Shape shape = static_shape(map);
  return {static_cast<int>(shape[1]), static_cast<int>(shape[2])};
}

/// The node's estimated time, in multiplications.
double cost_of(const Node& node) {
  if (!cpu::has_elements(node) || node.is<op::Result>() || cpu::keeps_element_order(node)) return 0;
  // Storing an element and applying an activation to it takes about as long as this many multiplications.
  constexpr double per_element = 16;
  const Shape output = node.output_info().shape.to_shape();
  const auto count = [](const Shape& shape) { return static_cast<double>(element_count(shape)); };
  if (node.is<cpu::FindGrid>()) return count(static_shape(node.input(0))) * per_element / 2;
  const Op& head = cpu::head_of(node);
  double depth = 0;
  if (head.as<op::MatMul>() != nullptr) {
    depth = static_cast<double>(static_shape(node.input(0)).back());
  } else if (cpu::channels_last<op::Convolution>(node) != nullptr) {
    depth = count(static_shape(node.input(1))) / static_cast<double>(output.back());
  } else if (head.as<op::Convolution>() != nullptr) {
    depth = count(static_shape(node.input(1))) / static_cast<double>(output[1]);
  }
  return count(output) * (depth + per_element);
}

/// Builds the masked graph from the lowered one, node by node.
class Masker {
 public:
  explicit Masker(const Model& lowered)
      : alignment_(lowered), image_(lowered.input()), input_size_(size_of_map(image_)) {
    tensors_[image_] = {.whole = image_, .is_masked = true};
    for (const NodePtr& node : lowered.ordered_nodes()) {
      if (!node->is<op::Parameter>() && !node->is<op::Result>()) add(node);
    }
    for (const NodePtr& result : lowered.results()) {
      outputs_.push_back(whole(result->input(0)));
      if (result->input(0) == image_) reach_.reset();
    }
  }

  MaskedGraph graph() const {
    Nodes parameters{image_.node()};
    std::vector<Level> levels;
    for (const auto& [size, level] : levels_) {
      parameters.push_back(level.runs.node());
      levels.push_back({size, level.cost / total_cost_});
    }
    parameters.insert(parameters.end(), caches_.begin(), caches_.end());
    Ports outputs = outputs_;
    outputs.insert(outputs.end(), summaries_.begin(), summaries_.end());
    return {{outputs, parameters}, levels, reach_, summaries_.size()};
  }

 private:
  /// How a node reads its first input: whole, because the node is not masked; through a sliding window on the
  /// whole map; or pixel for pixel, from the packed form.
  enum class Reading : std::uint8_t { unmasked, by_window, by_pixel };

  /// A tensor of the lowered graph, in the forms that its readers have needed so far: the whole feature map,
  /// and only its marked pixels, packed with no gaps.
  struct Forms {
    Port whole;
    Port packed;
    /// True if only its marked pixels are new in an inference.
    bool is_masked = false;
  };

  struct LevelParts {
    Port runs;
    double cost = 0;
  };

  void add(const NodePtr& node) {
    const Reading reading = reading_of(*node);
    Ports inputs;
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      const bool packs = reading != Reading::unmasked && is_read_by_pixel(*node, i, reading);
      inputs.push_back(packs ? packed(node->input(i)) : whole(node->input(i)));
    }
    if (std::ranges::count(node->inputs(), image_) > 0) note_reach(*node, reading);
    total_cost_ += cost_of(*node);
    if (reading == Reading::unmasked) {
      const NodePtr copy = node->clone(inputs);
      if (alignment_.summarises(*node))
        summaries_.push_back(copy->is<lowering::Quantized>() ? cpu::values_of_output(copy) : Port(copy));
      for (std::size_t i = 0; i < node->output_count(); ++i)
        tensors_[node->output(i)].whole = copy->output(i);
      return;
    }
    LevelParts& level = level_of(node->output());
    level.cost += cost_of(*node);
    const Ports outputs = masked_node(node, inputs, level.runs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      tensors_[node->output(i)] = {.packed = outputs[i], .is_masked = true};
  }

  /// Updates MaskedGraph::reach for a node that reads the input image.
  void note_reach(const Node& reader, Reading reading) {
    const auto* convolution = cpu::channels_last<op::Convolution>(reader);
    if (!reach_ || reading == Reading::by_pixel) return;
    if (reading == Reading::unmasked || convolution == nullptr) return reach_.reset();
    const cpu::Geometry geometry(reader, convolution->window, convolution->groups);
    for (const cpu::WindowAxis& axis : {geometry.y, geometry.x}) {
      // A Winograd tile computes up to three output pixels past the last marked one. Where the layer is not
      // padded, or its stride does not divide the image, windows drift from the pixels that they stand for.
      const std::int64_t drift = std::abs(axis.input - axis.output * axis.stride);
      const std::int64_t ahead = axis.span(axis.stride == 1 ? 4 : 1) - axis.pad - axis.stride;
      const std::int64_t straddle = drift == 0 && BlockMask::block % axis.stride == 0 ? 0 : 2 * axis.stride;
      reach_ = std::max(*reach_, static_cast<int>(std::max(axis.pad, ahead) + drift + straddle));
    }
  }

  Reading reading_of(Node& node) const {
    if (!cpu::has_elements(node) || !has_maskable_type(node) || !alignment_.is_feature_map(node.output()))
      return Reading::unmasked;
    if (const auto* convolution = cpu::channels_last<op::Convolution>(node)) {
      const bool is_dense = cpu::Geometry(node, convolution->window, convolution->groups).is_dense();
      return is_dense ? Reading::by_pixel : Reading::by_window;
    }
    const Op& head = cpu::head_of(node);
    if (head.as<cpu::ChannelsLast>() != nullptr) return Reading::by_window;
    if (const auto* matmul = head.as<op::MatMul>()) {
      const bool is_dense =
          !matmul->transpose_a && value_of(node.input(1)) && static_shape(node.input(1)).size() == 2;
      return is_dense ? Reading::by_pixel : Reading::unmasked;
    }
    // The remaining ops are cheap. After an op that ran whole, masking them would only cost another cache.
    if (std::ranges::none_of(node.inputs(), [&](const Port& input) { return tensors_.at(input).is_masked; }))
      return Reading::unmasked;
    // A resize or a copy layer has `takes_pitch` exactly when it works on whole pixels, or on ranges of
    // channels, which is when it can be masked.
    const auto keeps_pixels = [](const cpu::Layer& layer) { return layer && layer->traits().takes_pitch; };
    if (keeps_pixels(cpu::make_resize(node)) || cpu::repeats_pixels(node)) return Reading::by_window;
    if (cpu::is_integer_elementwise(node)) return Reading::by_pixel;
    if (keeps_pixels(cpu::make_copy(node)) || node.is<cpu::RoundToGrid>()) return Reading::by_pixel;
    return cpu::make_elementwise(node) && has_plain_operands(node) ? Reading::by_pixel : Reading::unmasked;
  }

  /// Whether the node works on f32, or on the bytes of a quantised model.
  static bool has_maskable_type(const Node& node) {
    const bool selects = node.is<cpu::ChannelsLast>() || node.is<op::Resize>() || node.is<op::Concat>() ||
                         node.is<op::Split>() || node.is<op::Slice>();
    return cpu::is_f32(node) || node.is<lowering::Quantized>() ||
           (node.input(0).type() == ElementType::u8 && (selects || cpu::is_integer_elementwise(node)));
  }

  /// Whether every operand has either all the output's pixels or just one.
  static bool has_plain_operands(const Node& node) {
    return !node.is<op::Binary>() || std::ranges::all_of(node.inputs(), [&](const Port& operand) {
      const Shape shape = static_shape(operand);
      return shape.empty() || element_count(shape) == shape.back() || has_all_pixels(operand, node);
    });
  }

  static bool has_all_pixels(const Port& operand, const Node& node) {
    const Shape shape = static_shape(operand);
    const Shape output = node.output_info().shape.to_shape();
    return shape.size() == 4 && std::equal(shape.begin(), shape.end() - 1, output.begin());
  }

  static bool is_read_by_pixel(const Node& node, std::size_t index, Reading reading) {
    if (index == 0 && reading == Reading::by_window) return false;
    const bool is_weights = index == 1 && cpu::head_of(node).as<cpu::ChannelsLast>() != nullptr;
    return !is_weights && has_all_pixels(node.input(index), node);
  }

  LevelParts& level_of(const Port& map) {
    const MapSize size = size_of_map(map);
    LevelParts& level = levels_[size];
    if (!level.runs) level.runs = parameter(ElementType::i32, runs_shape(input_size_, size));
    return level;
  }

  Port whole(const Port& port) {
    Forms& forms = tensors_.at(port);
    if (!forms.whole) {
      caches_.push_back(parameter(port.type(), port.shape()));
      forms.whole = update_cache(caches_.back(), forms.packed, level_of(port).runs);
    }
    return forms.whole;
  }

  Port packed(const Port& port) {
    Forms& forms = tensors_.at(port);
    if (!forms.packed) forms.packed = pack_pixels(forms.whole, level_of(port).runs);
    return forms.packed;
  }

  Alignment alignment_;
  Port image_;
  MapSize input_size_;
  std::map<Port, Forms> tensors_;
  std::map<MapSize, LevelParts> levels_;
  Nodes caches_;
  Ports outputs_;
  Ports summaries_;
  std::optional<int> reach_ = 0;
  double total_cost_ = 1;
};

}  // namespace

MaskedGraph mask_graph(const Model& model, const ImageTensorFormat& format) {
  return Masker(lowered_for(model, format)).graph();
}

std::size_t cache_bytes(const MaskedGraph& graph) {
  std::size_t bytes = 0;
  for (const NodePtr& input : std::span(graph.model.parameters()).subspan(1))
    bytes += byte_size(input->output_info().type, static_shape(input));
  return bytes;
}

double maskable_share(const MaskedGraph& graph) {
  double share = 0;
  for (const Level& level : graph.levels) share += level.share;
  return share;
}

}  // namespace ocellus::incremental
