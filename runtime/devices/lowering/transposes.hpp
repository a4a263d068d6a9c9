#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus::lowering {

/// As op::Transpose's.
using Order = std::vector<std::int64_t>;

Order inverse(const Order& order);

/// A tensor, seen as `source` transposed by `order`.
struct Transposed {
  Port source;
  Order order;

  /// A tensor that no Transpose made is its own source.
  static Transposed of(const Port& port);
  bool moves() const;
};

/// Makes transposes and reshapes of static tensors. A transpose is always left as the last step, where the
/// next one merges with it, and none is made twice.
class Transposer {
 public:
  /// A tensor of a lower rank first gains leading axes, as in broadcasting.
  Port transpose(const Port& port, const Order& order);
  Port reshape(const Port& port, const Shape& shape);

 private:
  std::map<std::pair<Port, Order>, Port> made_;
};

}  // namespace ocellus::lowering
