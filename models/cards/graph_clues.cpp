#include "models/cards/graph_clues.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include "models/support/text.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/detection.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus {
namespace {

bool is_one_of(const NodePtr& node, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, node->type_name()) > 0;
}

/// Whether this is the end of a Convert, Subtract and Multiply, which is how IR dequantises integers.
bool dequantises(NodePtr node) {
  if (!is_one_of(node, {"Multiply"})) return false;
  node = node->input(0).node();
  if (is_one_of(node, {"Subtract"})) node = node->input(0).node();
  if (!is_one_of(node, {"Convert"})) return false;
  return is_one_of(node->input(0).node(), {"Quantize", "FakeQuantize", "Convert"}) &&
         is_integer(node->input(0).type());
}

/// Returns the inputs whose values a node passes on, or none if it computes new values.
Ports passed_on_by(const NodePtr& node) {
  if (is_one_of(node, {"Concat"})) return node->inputs();
  if (is_one_of(node, {"Select"})) return {node->input(1), node->input(2)};
  if (is_one_of(node, {"ScatterND", "ScatterElements"})) return {node->input(0), node->input(2)};
  if (dequantises(node)) {
    const NodePtr before = node->input(0).node();
    return {is_one_of(before, {"Subtract"}) ? before->input(0) : node->input(0)};
  }
  if (is_one_of(node, {"Result", "Convert", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split",
                       "Gather", "GatherElements", "GatherND", "Pad", "Broadcast", "Tile", "Resize",
                       "MaxPool", "Quantize", "Dequantize", "FakeQuantize"})) {
    return {node->input(0)};
  }
  return {};
}

/// Follows `inputs_of` upstream from a port, and returns the ports at which it ends.
template <class Inputs>
Ports walk_upstream(const Port& start, const Inputs& inputs_of) {
  Ports ends;
  std::set<Port> seen{start};
  for (Ports pending{start}; !pending.empty();) {
    const Port port = pending.back();
    pending.pop_back();
    const Ports inputs = inputs_of(port.node());
    if (inputs.empty()) ends.push_back(port);
    for (const Port& input : inputs) {
      if (seen.insert(input).second) pending.push_back(input);
    }
  }
  return ends;
}

/// The size of an axis, which counts from the end if it is negative. It is 0 if it is not known.
std::int64_t known_size(const Port& port, std::int64_t axis) {
  const PartialShape shape = port.shape();
  if (!shape.has_rank()) return 0;
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (axis < -rank || axis >= rank) return 0;
  const Dimension size = shape[static_cast<std::size_t>(axis < 0 ? axis + rank : axis)];
  return size.is_static() ? size.size() : 0;
}

ClassCount classes_of_detection_output(const Node& node, const op::DetectionOutput& op) {
  const std::int64_t priors = known_size(node.input(2), 2) / (op.normalized ? 4 : 5);
  const std::int64_t classes = priors == 0 ? 0 : known_size(node.input(1), 1) / priors;
  if (classes == 0) return {};
  const bool last_is_unused = op.decrease_label_id || op.background_label == classes - 1;
  // TensorFlow's COCO detectors have 91 classes, and the usual label files for them have 92 lines.
  return {classes - (last_is_unused ? 1 : 0), classes == 91 ? 92 : classes};
}

/// For `index % n`, or `index - index / n * n` of a TopK's indices, returns n. Otherwise returns 0.
std::int64_t divisor_of_remainder(const Node& node) {
  const auto* op = node.as<op::Binary>();
  if (op == nullptr) return 0;
  const bool is_spelt_out = op->kind == op::BinaryKind::subtract &&
                            is_one_of(node.input(1).node(), {"Multiply"}) &&
                            producer_of(node.input(0)) == "TopK";
  if (!is_spelt_out && op->kind != op::BinaryKind::mod && op->kind != op::BinaryKind::floor_mod) return 0;
  const Tensor& divisor = value_of(is_spelt_out ? node.input(1).node()->input(1) : node.input(1));
  if (!divisor || divisor.size() != 1 || !is_integer(divisor.type())) return 0;
  return divisor.to_vector<std::int64_t>().front();
}

/// Returns zeros unless the port holds class numbers.
ClassCount classes_chosen_at(const Port& port) {
  const Node& node = *port.node();
  if (const auto* op = node.as<op::DetectionOutput>()) return classes_of_detection_output(node, *op);
  // An ArgMax is read as the indices of a TopK of one.
  if (const auto* op = node.as<op::TopK>(); op != nullptr && port.index() == 1) {
    const std::int64_t classes = known_size(port, op->axis) == 1 ? known_size(node.input(0), op->axis) : 0;
    return {classes, classes};
  }
  // End-to-end heads rank every pair of a box and a class, and take the class as the index's remainder.
  if (const std::int64_t classes = divisor_of_remainder(node); classes > 0) return {classes, classes};
  if (node.type_name() == "CTCGreedyDecoder") {
    const std::int64_t with_blank = known_size(node.input(0), -1);
    return {with_blank - 1, with_blank};
  }
  return {};
}

bool gathers_reversed_channels(const Node& gather) {
  const Tensor& indices = value_of(gather.input(1));
  return indices && indices.to_vector<std::int64_t>() == std::vector<std::int64_t>{2, 1, 0};
}

/// Returns the Concat that joins a Split's three parts in the opposite order, or null.
NodePtr reversing_concat(const NodePtr& split, const Consumers& consumers) {
  if (split->output_count() != 3) return nullptr;
  const NodePtr concat = consumers.sole(split->output(0));
  const bool reverses = concat && is_one_of(concat, {"Concat"}) &&
                        concat->inputs() == Ports{split->output(2), split->output(1), split->output(0)};
  return reverses ? concat : nullptr;
}

/// OpenVINO folds a reversal into the first weights, which then have the name of the Gather that made them.
bool has_reversed_weights(const Node& convolution) {
  const Ports sources = walk_upstream(convolution.input(1), [](const NodePtr& node) {
    return is_one_of(node, {"Convert"}) ? node->inputs() : Ports();
  });
  return sources.front().node()->name().starts_with("Gather_");
}

BuiltInPreprocessing steps_before_first_convolution(const Model& model) {
  if (model.parameters().empty()) return {};
  const Consumers consumers(model);
  BuiltInPreprocessing steps;
  for (Port port = model.parameters().front()->output();;) {
    Nodes readers = consumers.of(port);
    std::erase_if(readers, [](const NodePtr& reader) { return is_one_of(reader, {"ShapeOf"}); });
    if (readers.size() != 1) return {};
    NodePtr node = readers.front();
    if (is_one_of(node, {"Convolution"})) {
      steps.reverses = steps.reverses != has_reversed_weights(*node);
      return steps;
    }
    if (is_one_of(node, {"Split"})) {
      node = reversing_concat(node, consumers);
      if (!node) return {};
      steps.reverses = !steps.reverses;
    } else if (is_one_of(node, {"Gather"}) && gathers_reversed_channels(*node)) {
      steps.reverses = !steps.reverses;
    } else if (is_one_of(node, {"Add", "Subtract"})) {
      steps.shifts = true;
    } else if (is_one_of(node, {"Multiply", "Divide"})) {
      steps.scales |= !dequantises(node);
    } else if (!is_one_of(node, {"Convert", "Transpose", "Resize", "Pad", "Quantize", "Dequantize",
                                 "FakeQuantize"})) {
      return {};
    }
    port = node->output();
  }
}

}  // namespace

std::string producer_of(const Port& output) {
  std::set<std::string_view> types;
  for (const Port& source : walk_upstream(output, passed_on_by)) types.insert(source.node()->type_name());
  return types.size() == 1 ? std::string(*types.begin()) : "";
}

std::optional<ClassCount> class_count_behind(const Port& output) {
  std::optional<ClassCount> found;
  for (const Port& source : walk_upstream(output, passed_on_by)) {
    const ClassCount count = classes_chosen_at(source);
    if (count.most <= 0) continue;
    if (found && *found != count) return std::nullopt;
    found = count;
  }
  return found;
}

bool is_suppressed_in_graph(const Port& output) {
  const auto suppresses = [](const NodePtr& node) {
    return is_one_of(node, {"NonMaxSuppression", "MulticlassNms", "MatrixNms", "DetectionOutput"});
  };
  const Ports ends =
      walk_upstream(output, [&](const NodePtr& node) { return suppresses(node) ? Ports() : node->inputs(); });
  return std::ranges::any_of(ends, suppresses, &Port::node);
}

BuiltInPreprocessing BuiltInPreprocessing::of(const Model& model) {
  BuiltInPreprocessing steps = steps_before_first_convolution(model);
  // OpenVINO's Model Optimizer folds these steps into the first weights, but records its arguments.
  const auto was_given = [&](const std::string& argument) {
    const auto entry = model.runtime_info().find("conversion_parameters/" + argument);
    if (entry == model.runtime_info().end()) return false;
    const std::string value = lower_case(trimmed(entry->second));
    return !value.empty() && value != "false" && value != "none" && value != "()";
  };
  steps.reverses |= was_given("reverse_input_channels");
  steps.shifts |= was_given("mean_values");
  steps.scales |= was_given("scale_values") || was_given("scale");
  return steps;
}

void BuiltInPreprocessing::remove_from(Settings& input) const {
  const auto replace = [&](std::string_view key, std::string_view value) {
    input.forget(key);
    input.offer(key, value, "the model's built-in preprocessing");
  };
  if (const Yaml* color = input.peek("color"); reverses && color != nullptr && color->is_scalar())
    replace("color", color->scalar == "RGB" ? "BGR" : "RGB");
  if (shifts) replace("mean", "0");
  if (scales) replace("scale", "1");
}

}  // namespace ocellus
