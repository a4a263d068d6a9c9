#include "runtime/passes/constant_folding.hpp"

#include <algorithm>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus {
namespace {

bool is_known(const Port& port) { return static_cast<bool>(port.info().value); }

std::vector<Tensor> values_of(const Ports& ports) {
  std::vector<Tensor> values(ports.size());
  std::ranges::transform(ports, values.begin(), value_of);
  return values;
}

Ports constants(const std::vector<Tensor>& values) {
  Ports ports;
  for (const Tensor& value : values) ports.emplace_back(constant(value));
  return ports;
}

Ports fold(const NodePtr& node) {
  if (node->inputs().empty() || node->output_count() == 0 || node->is<op::Result>() ||
      node->is<op::ReadValue>())
    return {};
  if (const Ports outputs = node->outputs(); std::ranges::all_of(outputs, is_known))
    return constants(values_of(outputs));
  // Replace empty outputs with constants, so that no kernel has to handle an empty output.
  if (std::ranges::all_of(node->outputs(), has_no_elements, &Port::info)) {
    Ports empties;
    for (const Port& port : node->outputs())
      empties.emplace_back(constant(Tensor(port.type(), port.shape().to_shape())));
    return empties;
  }
  // Ops with a body are not folded: a Loop might never end, and only a running inference can be cancelled.
  if (!std::ranges::all_of(node->inputs(), is_known) || !node->op().bodies().empty()) return {};
  return constants(with_context([&] { return describe(*node); },
                                [&] { return node->op().run(values_of(node->inputs())); }));
}

}  // namespace

void fold_constants(const Model& model) {
  // Inlining a branch adds nodes, which the next round folds. There is one round per level of nesting.
  for (bool inlined = true; inlined;) {
    inlined = false;
    rewrite(model, [&](const NodePtr& node) {
      const auto* branch = node->as<op::If>();
      if (branch == nullptr || !is_known(node->input(0))) return fold(node);
      inlined = true;
      return branch->inline_branch(value_of(node->input(0)).item<bool>(), node->inputs());
    });
  }
}

}  // namespace ocellus
