#pragma once

#include <cstddef>

namespace ocellus {

/// While one exists, its thread can make only so many nodes. A few bytes of a file can stand for any number
/// of them, and a Model counts its nodes only when they have all been made.
class NodeBudget {
 public:
  NodeBudget();
  ~NodeBudget();
  NodeBudget(const NodeBudget&) = delete;
  NodeBudget& operator=(const NodeBudget&) = delete;

  /// For a new node with this many inputs and outputs.
  static void spend(std::size_t ports);

 private:
  NodeBudget* outer_;
  std::size_t spent_ = 0;
};

}  // namespace ocellus
