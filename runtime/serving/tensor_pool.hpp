#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace serving {

/// Tensors whose memory comes back when their last handle goes, so that a stream of large ones costs no page
/// faults. Copies share the pool, any thread may use it, and tensors may outlive it.
class TensorPool {
 public:
  TensorPool();
  /// Its elements have no particular values.
  Tensor make(ElementType type, const Shape& shape) const;

 private:
  struct Spares;
  std::shared_ptr<Spares> spares_;
};

}  // namespace serving
}  // namespace ocellus
