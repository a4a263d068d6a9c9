#include "runtime/devices/lowering/epilogues.hpp"

#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::lowering {
namespace {

constexpr std::size_t max_epilogue_length = 8;

bool takes_epilogue(const Node& node) {
  if (node.is<Fused>()) return node.as<Fused>()->epilogue.size() < max_epilogue_length;
  if (!has_elements(node) || !is_f32(node)) return false;
  if (node.is<op::MatMul>())
    return static_shape(node.input(0)).size() > 1 && static_shape(node.input(1)).size() > 1;
  return channels_last<op::Convolution>(node) != nullptr ||
         channels_last<op::TransposedConvolution>(node) != nullptr;
}

class EpilogueRule {
 public:
  explicit EpilogueRule(const Model& model) : consumers_(model) {}

  Ports operator()(const NodePtr& node) {
    if (!(is_fusable_elementwise(node->op()) || node->is<Requantize>()) || !has_elements(*node)) return {};
    Port fused = fuse(*node, 0);
    if (!fused && is_add_or_multiply(*node)) fused = fuse(*node, 1);
    if (!fused) return {};
    consumers_.copy_readers(node, fused);
    return {fused};
  }

 private:
  Port fuse(const Node& node, std::size_t side) const {
    const Port& value = node.input(side);
    const Node& head = *value.node();
    if (!takes_epilogue(head) || !consumers_.sole(value)) return {};
    if (value.info().shape != node.output_info().shape) return {};
    Ports inputs = head.inputs();
    if (node.inputs().size() > 1) {
      const Port& other = node.input(1 - side);
      if (!inputs.emplace_back(node.is<Requantize>() ? other : as_operand(other, static_shape(value))))
        return {};
    }
    Fused fused = head.is<Fused>() ? *head.as<Fused>() : Fused{head.op()};
    fused.epilogue.push_back(node.op());
    return make_node(fused, inputs, head.name());
  }

  Consumers consumers_;
};

}  // namespace

Port as_operand(const Port& operand, const Shape& result) {
  const Shape shape = static_shape(operand);
  const std::int64_t count = element_count(shape);
  if (shape == result || (!shape.empty() && count == shape.back() && count == result.back())) return operand;
  if (count != 1 || !value_of(operand)) return {};
  return constant(Tensor::of({result.back()}, std::vector(static_cast<std::size_t>(result.back()),
                                                          value_of(operand).item<float>())));
}

bool is_add_or_multiply(const Node& node) {
  const auto* binary = node.as<op::Binary>();
  return binary != nullptr &&
         (binary->kind == op::BinaryKind::add || binary->kind == op::BinaryKind::multiply);
}

void fuse_epilogues(const Model& model) { rewrite(model, EpilogueRule(model)); }

}  // namespace ocellus::lowering
