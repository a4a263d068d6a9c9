#pragma once

#include "ocellus/device.hpp"
#include "runtime/execution/dynamic_kernel.hpp"

namespace ocellus::cpu {

/// The CPU device: tuned kernels on channels-last data. A node that has no tuned kernel falls back to the
/// reference implementation.
class CpuDevice : public Device, public DynamicKernelFactory {
 public:
  explicit CpuDevice(ComputePrecision precision = ComputePrecision::f32) : precision_(precision) {}

  ComputePrecision precision() const { return precision_; }
  std::shared_ptr<const Device> configure(ComputePrecision precision,
                                          const DeviceOptions& options) const override;
  std::string description() const override { return "The host's processor, with tuned kernels"; }
  Traits traits() const override { return {.folds_constants = true}; }
  /// Returns null. It only keeps the integers of quantised weights, which folding would lose.
  std::shared_ptr<const Engine> make_engine(const Model& model, int threads) const override;
  void optimize(const Model& model) const override;
  void lower(const Model& model) const override;
  std::unique_ptr<Kernel> make_kernel(const Node& node, WeightCache& weights) const override;
  std::unique_ptr<DynamicKernel> make_dynamic_kernel(const Node& node) const override;

 private:
  ComputePrecision precision_;
};

/// What CpuDevice::lower() does, except for chain_layers(), which groups layers to run line by line.
void lower_to_layers(const Model& model);

}  // namespace ocellus::cpu
