// The helpers that passes use to edit a graph.
#pragma once

#include <unordered_map>

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The nodes that read each tensor of a model. It is a snapshot: later edits to the graph do not update it.
class Consumers {
 public:
  explicit Consumers(const Model& model);

  /// The readers of a port. A node appears once for each of its inputs that reads the port.
  const Nodes& of(const Port& port) const;
  /// The reader of a port that is read exactly once, else null.
  NodePtr sole(const Port& port) const;
  /// Records that the readers of `replaced` now read `replacement`.
  void copy_readers(const Port& replaced, const Port& replacement);

 private:
  std::map<Port, Nodes> readers_;
};

inline bool is_constant(const Port& port) { return port.node()->is<op::Constant>(); }

/// The port's value if it is known before the model runs, else a null tensor.
inline const Tensor& value_of(const Port& port) { return port.info().value; }

/// Returns the ports that replace a node's outputs, or an empty list to keep the node.
using Rule = std::function<Ports(const NodePtr& node)>;

/// Calls `rule` on each node in topological order, after replacing the node's inputs and inferring its shapes
/// again. Tensor names move to the replacements, which may read the node that they replace. Returns whether
/// any node was replaced.
bool rewrite(const Model& model, const Rule& rule);

/// Copies the nodes of `body`, with `inputs` in place of its parameters, and returns the copy's outputs.
Ports inline_model(const Model& body, const Ports& inputs);

}  // namespace ocellus
