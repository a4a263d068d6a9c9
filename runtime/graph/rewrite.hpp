// The tools that passes edit a graph with.
#pragma once

#include <unordered_map>

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Who reads each tensor of a model, as it was when this was made.
class Consumers {
 public:
  explicit Consumers(const Model& model);

  /// A node appears once for each of its inputs that reads the port.
  const Nodes& of(const Port& port) const;
  /// The reader of a port that is read exactly once, else null.
  NodePtr sole(const Port& port) const;
  /// Gives a replacement the readers of the port that it replaces.
  void pass_on(const Port& replaced, const Port& heir);

 private:
  std::map<Port, Nodes> readers_;
};

inline bool is_constant(const Port& port) { return port.node()->is<op::Constant>(); }

/// Null unless it is known before the model runs.
inline const Tensor& value_of(const Port& port) { return port.info().value; }

/// Gives the ports that take over from a node's outputs, or none to leave it be.
using Rule = std::function<Ports(const NodePtr& node)>;

/// Offers each node to `rule` in order, its inputs already replaced and its shapes inferred anew. Tensor
/// names pass to the replacements, which may read the node that they replace. Returns whether any was
/// replaced.
bool rewrite(const Model& model, const Rule& rule);

/// Copies the nodes of `body` onto `inputs`, and returns what its results would.
Ports inline_model(const Model& body, const Ports& inputs);

}  // namespace ocellus
