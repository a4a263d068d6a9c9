// Guards against model files that expand into a huge graph.
#pragma once

#include <cstddef>

namespace ocellus {

/// While a NodeBudget exists, it limits how many nodes its thread may create. A few bytes of a model file can
/// expand into any number of nodes, and Model checks its node count only after all have been created.
class NodeBudget {
 public:
  NodeBudget();
  ~NodeBudget();
  NodeBudget(const NodeBudget&) = delete;
  NodeBudget& operator=(const NodeBudget&) = delete;

  /// Counts a new node with `ports` inputs and outputs in total. Throws if the budget is exceeded.
  static void charge(std::size_t ports);

 private:
  NodeBudget* outer_;  ///< The thread's previous budget, which the destructor restores.
  std::size_t used_ = 0;
};

}  // namespace ocellus
