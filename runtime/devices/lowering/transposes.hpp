// Creates transposes and reshapes in a form that lets consecutive transposes merge and cancel.
#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus::lowering {

/// A permutation of axes, as in op::Transpose.
using Order = std::vector<std::int64_t>;

Order inverse(const Order& order);

/// A tensor, seen as `source` transposed by `order`.
struct Transposed {
  Port source;
  Order order;

  /// A tensor that is not the output of a Transpose is its own source, with the identity order.
  static Transposed of(const Port& port);
  bool permutes() const;
};

/// Creates transposes and reshapes of tensors with static shapes. A transpose is always left as the last
/// step, so that the next one can merge with it, and identical transposes are shared.
class Transposer {
 public:
  /// A tensor of a lower rank first gains leading axes, as in broadcasting.
  Port transpose(const Port& port, const Order& order);
  Port reshape(const Port& port, const Shape& shape);

 private:
  std::map<std::pair<Port, Order>, Port> cache_;
};

}  // namespace ocellus::lowering
