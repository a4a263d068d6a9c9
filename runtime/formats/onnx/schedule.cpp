#include "runtime/formats/onnx/schedule.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "runtime/core/check.hpp"

namespace ocellus::onnx_format {
namespace {

using Names = std::vector<const std::string*>;
/// For each node, the nodes whose outputs it reads.
using Sources = std::vector<std::vector<std::size_t>>;

/// The node's inputs, and the names that its subgraphs capture from outside. Protobuf's nesting limit bounds
/// the recursion.
Names names_read(const onnx::NodeProto& node) {
  Names names(node.input().pointer_begin(), node.input().pointer_end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    std::unordered_set<std::string_view> local;
    for (const auto& input : attribute.g().input()) local.insert(input.name());
    for (const auto& initializer : attribute.g().initializer()) local.insert(initializer.name());
    const auto read = [&](const std::string& name) {
      if (!local.contains(name)) names.push_back(&name);
    };
    for (const onnx::NodeProto& inner : attribute.g().node()) {
      for (const std::string* name : names_read(inner)) read(*name);
      local.insert(inner.output().begin(), inner.output().end());
    }
    for (const auto& output : attribute.g().output()) read(output.name());
  }
  return names;
}

/// Marks the nodes that the last node, which represents the graph's outputs, depends on.
std::vector<bool> live_nodes(const Sources& sources) {
  std::vector<bool> live(sources.size());
  for (std::vector<std::size_t> pending{sources.size() - 1}; !pending.empty();) {
    const std::size_t node = pending.back();
    pending.pop_back();
    if (live[node]) continue;
    live[node] = true;
    pending.insert(pending.end(), sources[node].begin(), sources[node].end());
  }
  return live;
}

/// Finds a node on a cycle, by following unscheduled sources from the last node until one repeats.
std::size_t node_on_cycle(const Sources& sources, const std::vector<std::size_t>& waiting_for) {
  std::vector<bool> seen(sources.size());
  std::size_t node = sources.size() - 1;
  while (!seen[node]) {
    seen[node] = true;
    node = *std::ranges::find_if(sources[node], [&](std::size_t source) { return waiting_for[source] > 0; });
  }
  return node;
}

}  // namespace

std::vector<const onnx::NodeProto*> schedule(const NodeProtos& nodes, const std::vector<std::string>& outputs,
                                             const std::function<bool(const std::string&)>& is_defined) {
  const std::vector<const onnx::NodeProto*> protos(nodes.pointer_begin(), nodes.pointer_end());
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t node = 0; node < protos.size(); ++node) {
    for (const std::string& name : protos[node]->output()) {
      check(name.empty() || producers.emplace(name, node).second, "tensor '{}' is produced by two nodes",
            name);
    }
  }
  // An extra last node represents the graph's outputs.
  const std::size_t end = protos.size();
  Sources sources(end + 1);
  const auto link = [&](std::size_t node, const std::string& name) {
    const auto producer = producers.find(name);
    if (producer != producers.end() && (producer->second < node || !is_defined(name)))
      sources[node].push_back(producer->second);
  };
  for (std::size_t node = 0; node < end; ++node) {
    for (const std::string* name : names_read(*protos[node])) link(node, *name);
  }
  for (const std::string& name : outputs) link(end, name);

  const std::vector<bool> live = live_nodes(sources);
  Sources consumers(sources.size());
  std::vector<std::size_t> waiting_for(sources.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t node = 0; node <= end; ++node) {
    if (!live[node]) continue;
    waiting_for[node] = sources[node].size();
    for (const std::size_t source : sources[node]) consumers[source].push_back(node);
    if (sources[node].empty()) ready.push(node);
  }
  std::vector<const onnx::NodeProto*> ordered;
  while (!ready.empty()) {
    const std::size_t node = ready.top();
    ready.pop();
    if (node == end) return ordered;
    ordered.push_back(protos[node]);
    for (const std::size_t consumer : consumers[node]) {
      if (--waiting_for[consumer] == 0) ready.push(consumer);
    }
  }
  fail("the graph has a cycle through {}", describe(*protos[node_on_cycle(sources, waiting_for)]));
}

std::string describe(const onnx::NodeProto& node) {
  if (!node.name().empty()) return message("{} '{}'", node.op_type(), node.name());
  return node.output().empty() ? node.op_type()
                               : message("{} that produces '{}'", node.op_type(), node.output(0));
}

}  // namespace ocellus::onnx_format
