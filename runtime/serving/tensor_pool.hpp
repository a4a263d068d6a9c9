#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace serving {

/// Allocates tensors whose memory returns to the pool when their last handle is destroyed, so that a stream
/// of large tensors causes no page faults. Copies of a pool share its memory, any thread may use it, and
/// tensors may outlive it.
class TensorPool {
 public:
  TensorPool();
  /// The tensor's elements are uninitialised.
  Tensor make(ElementType type, const Shape& shape) const;

 private:
  struct FreeList;
  std::shared_ptr<FreeList> free_list_;
};

}  // namespace serving
}  // namespace ocellus
