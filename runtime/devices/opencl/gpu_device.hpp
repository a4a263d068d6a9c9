#pragma once

#include "runtime/devices/opencl/context.hpp"

namespace ocellus::opencl {

/// Kernels on channels-last data in the GPU's memory. A node that has none goes to the host's reference
/// maths.
class GpuDevice final : public Device {
 public:
  /// A context is opened when one is first needed.
  GpuDevice(cl_device_id id, Precision precision);
  GpuDevice(cl_context shared, Precision precision);

  std::string description() const override;
  Capacity capacity(int threads) const override;
  bool runs_natively(const Node& node) const override;
  void optimize(const Model& model) const override;
  void lower(const Model& model) const override;
  std::unique_ptr<Kernel> make_kernel(const Node& node, WeightCache& weights) const override;
  std::shared_ptr<Queue> make_queue() const override;

  std::shared_ptr<Context> context() const;

 private:
  cl_device_id id_;
  bool halves_;
  mutable std::mutex opening_;
  mutable std::shared_ptr<Context> context_;
};

}  // namespace ocellus::opencl
