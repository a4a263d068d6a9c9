// Kernels for nodes whose shapes depend on the data, such as those after a detector's score threshold.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus {

/// Computes one node in host memory, for any shapes. Many threads may run it at once.
class DynamicKernel {
 public:
  virtual ~DynamicKernel() = default;
  virtual std::string_view name() const = 0;
  /// The tensors are as for an op's evaluate(). Returns false to leave these inputs to the reference
  /// implementation.
  virtual bool run(Tensors inputs, Tensors outputs, int threads) const = 0;
};

/// A Device that also derives from this class is asked for each node that has no Kernel.
class DynamicKernelFactory {
 public:
  virtual ~DynamicKernelFactory() = default;
  /// Returns null for a node that it does not handle.
  virtual std::unique_ptr<DynamicKernel> make_dynamic_kernel(const Node& node) const = 0;
};

}  // namespace ocellus
