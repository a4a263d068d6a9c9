#include "runtime/devices/combined/partition.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/core/check.hpp"

namespace ocellus::combined {
namespace {

/// Null for a node that may go anywhere.
const std::string* affinity_of(const NodePtr& node) {
  const RuntimeInfo& notes = node->output().descriptor().runtime_info;
  const auto note = notes.find("affinity");
  return note != notes.end() ? &note->second : nullptr;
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

struct Task {
  NodePtr node;
  std::size_t member = 0;
  /// How many of its inputs other tasks give, and the tasks that read it, once for each such input.
  std::size_t needs = 0;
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
      ++task.needs;
    }
    places[node.get()] = tasks.size();
    tasks.push_back(std::move(task));
  }
  return tasks;
}

/// The members take turns, and each does all that it can before the next. With two, no order that starts with
/// the same one has fewer pieces.
std::vector<Piece> take_turns(std::vector<Task> tasks, std::size_t members, std::size_t first) {
  std::vector<std::set<std::size_t>> ready(members);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].needs == 0) ready[tasks[i].member].insert(i);
  }
  std::vector<Piece> pieces;
  for (std::size_t member = first, done = 0; done < tasks.size(); member = (member + 1) % members) {
    if (!ready[member].empty()) pieces.push_back({member});
    for (; !ready[member].empty(); ++done) {
      const Task& task = tasks[ready[member].extract(ready[member].begin()).value()];
      pieces.back().nodes.push_back(task.node);
      for (const std::size_t reader : task.readers) {
        if (--tasks[reader].needs == 0) ready[tasks[reader].member].insert(reader);
      }
    }
  }
  return pieces;
}

bool is_heavy(const Node& node) {
  constexpr auto heavy =
      std::to_array<std::string_view>({"Convolution", "TransposedConvolution", "MatMul", "RNNSequence",
                                       "GRUSequence", "LSTMSequence", "ImageToTensor"});
  return std::ranges::count(heavy, node.type_name()) > 0 || !node.op().bodies().empty();
}

/// A piece with no heavy node saves less than the journey to its device costs, so it joins a neighbour.
std::vector<Piece> absorb_light_pieces(std::vector<Piece> pieces, const Members& members) {
  const auto may_join = [&](const Piece& piece, const Piece& neighbour) {
    return std::ranges::all_of(piece.nodes, [&](const NodePtr& node) {
      return !is_heavy(*node) && affinity_of(node) == nullptr &&
             members[neighbour.member].device->runs_natively(*node);
    });
  };
  std::vector<Piece> joined;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    Piece& piece = pieces[i];
    if (!joined.empty() && may_join(piece, joined.back())) {
      piece.member = joined.back().member;
    } else if (i + 1 < pieces.size() && may_join(piece, pieces[i + 1])) {
      piece.member = pieces[i + 1].member;
    }
    if (joined.empty() || joined.back().member != piece.member) joined.push_back({piece.member});
    std::ranges::move(piece.nodes, std::back_inserter(joined.back().nodes));
  }
  return joined;
}

}  // namespace

std::vector<Piece> partition(const Model& model, const Members& members) {
  const std::vector<Task> tasks = tasks_of(model, members);
  std::vector<Piece> best;
  for (std::size_t first = 0; first < members.size(); ++first) {
    std::vector<Piece> pieces = absorb_light_pieces(take_turns(tasks, members.size(), first), members);
    if (first == 0 || pieces.size() < best.size()) best = std::move(pieces);
  }
  return best;
}

}  // namespace ocellus::combined
