#include <algorithm>

#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/lowering/lowering.hpp"
#include "runtime/devices/cpu/ops.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/pooling.hpp"

namespace ocellus::cpu {
namespace {

/// How much a chain may keep in a core's L2 cache, which is 512 KiB or more on current processors.
constexpr std::int64_t cached_bytes = std::int64_t{320} * 1024;
/// For a smaller feature map, the overhead of working line by line outweighs the gain.
constexpr std::int64_t min_bytes = std::int64_t{768} * 1024;
/// Shorter lines give inefficient matrix multiplications.
constexpr std::int64_t min_width = 24;

/// The node's window, or null if the node cannot run line by line.
const op::Window* line_window(const Node& node) {
  // The layers of a chain all work on floats, or all on bytes.
  if (!has_elements(node) || node.input(0).type() != node.output_info().type) return nullptr;
  if (const auto* pool = channels_last<op::MaxPool>(node)) return &pool->window;
  if (const auto* pool = channels_last<op::AvgPool>(node)) return &pool->window;
  const auto* convolution = channels_last<op::Convolution>(node);
  return convolution != nullptr ? &convolution->window : nullptr;
}

/// The Winograd algorithm cannot run line by line, and it gains more than a chain does.
bool may_use_winograd(const Node& node) {
  const auto* convolution = channels_last<op::Convolution>(node);
  if (convolution == nullptr || convolution->groups != 1 || convolution->window.kernel != Shape{3, 3})
    return false;
  return convolution->window.strides == Shape{1, 1} || is_integer_winograd(node);
}

std::int64_t bytes_of(const Port& port) {
  return static_cast<std::int64_t>(byte_size(port.type(), static_shape(port)));
}

std::int64_t image_bytes(const Port& port) { return bytes_of(port) / static_shape(port)[0]; }

/// The bytes in the node's weights and in the input lines that it reads at once.
std::int64_t footprint(const NodePtr& node) {
  const op::Window& window = *line_window(*node);
  const std::int64_t line = image_bytes(node->input(0)) / static_shape(node->input(0))[1];
  const std::int64_t weights = node->inputs().size() > 1 ? bytes_of(node->input(1)) : 0;
  return weights + ((window.kernel[0] - 1) * window.dilations[0] + 1) * line;
}

bool fits(const Nodes& chain) {
  std::int64_t total = 0;
  for (const NodePtr& node : chain) total += footprint(node);
  return total <= cached_bytes && chain.size() <= Chain::max_links;
}

/// Finds the chains, keyed by their last node.
std::map<NodePtr, Nodes> find_chains(const Model& model) {
  const Consumers consumers(model);
  std::map<NodePtr, Nodes> chains;
  const auto take_chain_before = [&](const Node& node) {
    const Port& input = node.input(0);
    const bool continues = chains.contains(input.node()) && !only_quantizes(*input.node()) &&
                           consumers.sole(input) && image_bytes(input) >= min_bytes;
    return continues ? std::move(chains.extract(input.node()).mapped()) : Nodes();
  };
  for (const NodePtr& node : model.ordered_nodes()) {
    if (only_quantizes(*node)) {
      (chains[node] = take_chain_before(*node)).push_back(node);
      continue;
    }
    if (line_window(*node) == nullptr || static_shape(node)[2] < min_width || may_use_winograd(*node))
      continue;
    Nodes chain = take_chain_before(*node);
    chain.push_back(node);
    while (chain.size() > 1 && !fits(chain)) {
      // Split the chain at the smallest feature map, because that one has to go through main memory.
      const auto cut = std::min_element(chain.rbegin(), chain.rend() - 1,
                                        [](const NodePtr& a, const NodePtr& b) {
                                          return image_bytes(a->input(0)) < image_bytes(b->input(0));
                                        })
                           .base() -
                       1;
      chains[*(cut - 1)].assign(chain.begin(), cut);
      chain.erase(chain.begin(), cut);
    }
    chains[node] = std::move(chain);
  }
  return chains;
}

}  // namespace

void chain_layers(const Model& model) {
  const std::map<NodePtr, Nodes> chains = find_chains(model);
  rewrite(model, [&](const NodePtr& node) -> Ports {
    const auto found = chains.find(node);
    if (found == chains.end() || found->second.size() < 2) return {};
    const Nodes& members = found->second;
    Chain chain;
    Ports inputs{members.front()->input(0)};
    for (const NodePtr& member : members) {
      chain.links.push_back({member->op(), member->inputs().size() - 1});
      inputs.insert(inputs.end(), member->inputs().begin() + 1, member->inputs().end());
    }
    return {make_node(chain, inputs, members.front()->name() + " to " + node->name())};
  });
}

}  // namespace ocellus::cpu
