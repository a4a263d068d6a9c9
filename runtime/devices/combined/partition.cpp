#include "runtime/devices/combined/partition.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/core/check.hpp"

namespace ocellus::combined {
namespace {

/// Returns the name of the device that the node is pinned to, or null if it may run on any.
const std::string* affinity_of(const NodePtr& node) {
  const RuntimeInfo& metadata = node->output().descriptor().runtime_info;
  const auto entry = metadata.find("affinity");
  return entry != metadata.end() ? &entry->second : nullptr;
}

std::size_t member_for(const NodePtr& node, const Members& members) {
  const auto first = [&](const auto& fits) {
    return static_cast<std::size_t>(std::ranges::find_if(members, fits) - members.begin());
  };
  if (const std::string* const wanted = affinity_of(node)) {
    const std::size_t named = first([&](const Member& member) { return member.name == *wanted; });
    check(named < members.size(), "{} has an affinity for '{}', which is not one of HETERO's devices",
          describe(*node), *wanted);
    return named;
  }
  std::size_t found = first([&](const Member& member) { return member.device->runs_natively(*node); });
  if (found == members.size())
    found = first([&](const Member& member) { return member.device->supports(*node); });
  if (found == members.size()) unsupported("{}: none of HETERO's devices supports this op", describe(*node));
  return found;
}

/// A node to schedule, with the index of the member device that will run it.
struct Task {
  NodePtr node;
  std::size_t member = 0;
  /// `pending_inputs` counts the inputs that other tasks compute. `readers` lists the tasks that read this
  /// one, once for each such input.
  std::size_t pending_inputs = 0;
  std::vector<std::size_t> readers;
};

std::vector<Task> tasks_of(const Model& model, const Members& members) {
  std::vector<Task> tasks;
  std::unordered_map<const Node*, std::size_t> places;
  for (const NodePtr& node : model.ordered_nodes()) {
    if (node->inputs().empty() || node->is<op::Result>()) continue;
    Task task{node, member_for(node, members)};
    for (const Port& input : node->inputs()) {
      const auto source = places.find(input.node().get());
      if (source == places.end()) continue;
      tasks[source->second].readers.push_back(tasks.size());
      ++task.pending_inputs;
    }
    places[node.get()] = tasks.size();
    tasks.push_back(std::move(task));
  }
  return tasks;
}

/// Visits the members round-robin, and gives each all the tasks that are ready before moving on. With two
/// members, no schedule that starts with the same member has fewer subgraphs.
std::vector<Subgraph> schedule_round_robin(std::vector<Task> tasks, std::size_t members, std::size_t first) {
  std::vector<std::set<std::size_t>> ready(members);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].pending_inputs == 0) ready[tasks[i].member].insert(i);
  }
  std::vector<Subgraph> subgraphs;
  for (std::size_t member = first, done = 0; done < tasks.size(); member = (member + 1) % members) {
    if (!ready[member].empty()) subgraphs.push_back({member});
    for (; !ready[member].empty(); ++done) {
      const Task& task = tasks[ready[member].extract(ready[member].begin()).value()];
      subgraphs.back().nodes.push_back(task.node);
      for (const std::size_t reader : task.readers) {
        if (--tasks[reader].pending_inputs == 0) ready[tasks[reader].member].insert(reader);
      }
    }
  }
  return subgraphs;
}

bool is_heavy(const Node& node) {
  constexpr auto heavy =
      std::to_array<std::string_view>({"Convolution", "TransposedConvolution", "MatMul", "RNNSequence",
                                       "GRUSequence", "LSTMSequence", "ImageToTensor"});
  return std::ranges::count(heavy, node.type_name()) > 0 || !node.op().bodies().empty();
}

/// Merges each subgraph that has no compute-heavy node into a neighbour, because the transfer to its device
/// would cost more than it saves.
std::vector<Subgraph> merge_light_subgraphs(std::vector<Subgraph> subgraphs, const Members& members) {
  const auto may_join = [&](const Subgraph& subgraph, const Subgraph& neighbour) {
    return std::ranges::all_of(subgraph.nodes, [&](const NodePtr& node) {
      return !is_heavy(*node) && affinity_of(node) == nullptr &&
             members[neighbour.member].device->runs_natively(*node);
    });
  };
  std::vector<Subgraph> joined;
  for (std::size_t i = 0; i < subgraphs.size(); ++i) {
    Subgraph& subgraph = subgraphs[i];
    if (!joined.empty() && may_join(subgraph, joined.back())) {
      subgraph.member = joined.back().member;
    } else if (i + 1 < subgraphs.size() && may_join(subgraph, subgraphs[i + 1])) {
      subgraph.member = subgraphs[i + 1].member;
    }
    if (joined.empty() || joined.back().member != subgraph.member) joined.push_back({subgraph.member});
    std::ranges::move(subgraph.nodes, std::back_inserter(joined.back().nodes));
  }
  return joined;
}

}  // namespace

std::vector<Subgraph> partition(const Model& model, const Members& members) {
  const std::vector<Task> tasks = tasks_of(model, members);
  std::vector<Subgraph> best;
  for (std::size_t first = 0; first < members.size(); ++first) {
    std::vector<Subgraph> subgraphs =
        merge_light_subgraphs(schedule_round_robin(tasks, members.size(), first), members);
    if (first == 0 || subgraphs.size() < best.size()) best = std::move(subgraphs);
  }
  return best;
}

}  // namespace ocellus::combined
