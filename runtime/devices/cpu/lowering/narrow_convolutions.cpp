#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/lowering/lowering.hpp"
#include "runtime/devices/cpu/ops.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/passes/constant_folding.hpp"

namespace ocellus::cpu {
namespace {

/// With fewer weights per filter, splitting the result again would cost more than merging saves.
constexpr std::int64_t min_depth = 32;

std::int64_t filters_of(const Node& convolution) { return static_shape(convolution.input(1))[0]; }

Shape filter_shape(const Node& convolution) {
  const Shape weights = static_shape(convolution.input(1));
  return {weights.begin() + 1, weights.end()};
}

bool is_narrow(const Node& node) {
  const auto* convolution = node.as<op::Convolution>();
  return convolution != nullptr && convolution->groups == 1 && has_elements(node) && is_f32(node) &&
         has_constant_trailing_inputs(node) && is_constant(node.input(1)) &&
         filters_of(node) < vector_shape().lanes && element_count(filter_shape(node)) >= min_depth;
}

/// Convolutions that differ only in their filters, which together fit one vector.
struct Siblings {
  Nodes members;
  std::int64_t filters = 0;
  std::optional<Port> joined;

  bool admits(const Node& node) const {
    const Node& first = *members.front();
    return node.op() == first.op() && node.inputs().size() == first.inputs().size() &&
           filter_shape(node) == filter_shape(first) && filters + filters_of(node) <= vector_shape().lanes;
  }

  Port join(const Port& input) const {
    const Node& first = *members.front();
    Ports inputs{input};
    for (std::size_t index = 1; index < first.inputs().size(); ++index) {
      Ports parts;
      for (const NodePtr& member : members) parts.push_back(member->input(index));
      inputs.push_back(concat(parts, 0));
    }
    return make_node(first.op(), inputs, first.name() + " with " + members.back()->name());
  }
};

/// Where a convolution's filters start within the merged convolution.
struct Place {
  std::shared_ptr<Siblings> siblings;
  std::int64_t first_filter = 0;
};

std::map<NodePtr, Place> find_siblings(const Model& model) {
  std::map<NodePtr, Place> places;
  // For each input tensor, the group that further convolutions may still join.
  std::map<Port, std::shared_ptr<Siblings>> open;
  for (const NodePtr& node : model.ordered_nodes()) {
    if (!is_narrow(*node)) continue;
    std::shared_ptr<Siblings>& siblings = open[node->input(0)];
    if (!siblings || !siblings->admits(*node)) siblings = std::make_shared<Siblings>();
    places[node] = {siblings, siblings->filters};
    siblings->members.push_back(node);
    siblings->filters += filters_of(*node);
  }
  std::erase_if(places, [](const auto& entry) { return entry.second.siblings->members.size() < 2; });
  return places;
}

}  // namespace

void join_narrow_convolutions(const Model& model) {
  const std::map<NodePtr, Place> places = find_siblings(model);
  if (places.empty()) return;
  rewrite(model, [&](const NodePtr& node) -> Ports {
    const auto found = places.find(node);
    if (found == places.end()) return {};
    const auto& [siblings, first] = found->second;
    if (!siblings->joined) siblings->joined = siblings->join(node->input(0));
    return {slice(*siblings->joined, 1, first, first + filters_of(*node))};
  });
  fold_constants(model);
}

}  // namespace ocellus::cpu
