#pragma once

#include "runtime/devices/opencl/context.hpp"

namespace ocellus::opencl {

/// The GPU device: OpenCL kernels on channels-last data in the GPU's memory. A node that has no kernel falls
/// back to the reference implementation on the host.
class GpuDevice final : public Device {
 public:
  /// The context is created on first use.
  explicit GpuDevice(cl_device_id id) : id_(id) {}
  GpuDevice(cl_context shared, Precision precision);

  std::shared_ptr<const Device> configure(ComputePrecision precision,
                                          const DeviceOptions& options) const override;
  std::string description() const override;
  Capacity capacity(int threads) const override;
  bool runs_natively(const Node& node) const override;
  void optimize(const Model& model) const override;
  void lower(const Model& model) const override;
  std::unique_ptr<Kernel> make_kernel(const Node& node, WeightCache& weights) const override;
  std::shared_ptr<Queue> make_queue() const override;

  std::shared_ptr<Context> context() const;

 private:
  struct LazyContext {
    std::mutex mutex;
    std::shared_ptr<Context> context;
  };

  cl_device_id id_;
  bool half_precision_ = false;
  /// A GPU's f32 and f16 devices share one context, and so can read each other's tensors.
  std::shared_ptr<LazyContext> lazy_ = std::make_shared<LazyContext>();
};

}  // namespace ocellus::opencl
