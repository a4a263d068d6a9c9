#include "ocellus/runtime/passes.hpp"

#include <cmath>
#include <unordered_set>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus {
namespace {

/// Whether every rounding error is within f16 precision of the largest value. This fails if any value
/// overflows, or if all of them underflow.
bool is_accurate_enough(const Tensor& exact, const Tensor& compressed) {
  const std::vector<float> rounded = compressed.to_vector<float>();
  float largest = 0;
  float worst = 0;
  for (std::size_t i = 0; const float value : exact.values<float>()) {
    const float error = std::abs(rounded[i++] - value);
    if (!std::isfinite(value)) continue;
    largest = std::max(largest, std::abs(value));
    worst = std::max(worst, error);
  }
  return worst <= largest / 1024;
}

bool is_small(const Port& port) {
  return port.shape().is_static() &&
         element_count(port.shape().to_shape()) <= TensorInfo::max_inferred_elements;
}

/// The nodes that must stay f32, because a small error in them would change a shape or a quantisation step.
std::unordered_set<const Node*> sensitive_nodes(const Model& model) {
  std::unordered_set<const Node*> sensitive;
  const Nodes nodes = model.ordered_nodes();
  for (auto it = nodes.rbegin(); it != nodes.rend(); ++it) {
    const Node& node = **it;
    // The inputs of these ops after the first are scales or ranges, not data.
    const bool has_settings = node.is<op::Resize>() || node.is<op::FakeQuantize>() ||
                              node.is<op::Quantize>() || node.is<op::Dequantize>();
    const bool computes_sizes = node.is<op::Range>() ||
                                (node.is<op::Convert>() && is_integer(node.output_info().type)) ||
                                (sensitive.contains(&node) && !node.is<op::ShapeOf>());
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      if ((has_settings && i > 0) || (computes_sizes && is_small(node.input(i))))
        sensitive.insert(node.input(i).node().get());
    }
  }
  return sensitive;
}

void compress_body(std::string_view /*name*/, Fields::Pointer field) {
  Body* const* body = std::get_if<Body*>(&field);
  if (body == nullptr) return;
  Model copy = (**body)->clone();
  CompressToF16{}(copy);
  **body = std::make_shared<Model>(std::move(copy));
}

}  // namespace

void CompressToF16::operator()(Model& model) const {
  const std::unordered_set<const Node*> sensitive = sensitive_nodes(model);
  rewrite(model, [&](const NodePtr& node) -> Ports {
    if (!node->op().bodies().empty()) node->set_op(node->op().edited(Fields(compress_body)));
    const auto* constant_op = node->as<op::Constant>();
    if (constant_op == nullptr || constant_op->value.type() != ElementType::f32 ||
        sensitive.contains(node.get()))
      return {};
    const Tensor compressed = constant_op->value.as(ElementType::f16);
    if (!is_accurate_enough(constant_op->value, compressed)) return {};
    node->set_op(op::Constant{compressed});
    node->infer();
    return {convert(node, ElementType::f32)};
  });
}

}  // namespace ocellus
