#pragma once

#include <mutex>

#include "runtime/execution/plan.hpp"

namespace ocellus {

/// The executor: runs a model without variables on a device, kernel by kernel. It caches a plan for each set
/// of input shapes that it is given, whatever the model's parameters declare. Any thread may use it.
class Program final : public Engine {
 public:
  Program(Body model, std::shared_ptr<const Device> device);
  ~Program() override;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Builds the plan for the model's declared shapes, which must be static, and releases the model. No other
  /// shapes can be run afterwards.
  void freeze();
  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override;
  /// Allocates and returns the outputs. With Capacity::offloads, as on a GPU, they are device tensors.
  std::vector<Tensor> run(Tensors inputs, const RunOptions& options) const;

 private:
  struct Workspace;
  class Run;

  std::shared_ptr<const Plan> plan_for(Tensors inputs) const;
  std::shared_ptr<const Plan> cached_plan(Tensors inputs) const;
  void run(const Plan& plan, Tensors inputs, Tensors outputs, const RunOptions& options) const;

  Body model_;
  std::shared_ptr<const Device> device_;
  bool offloads_;
  /// Held while planning, which is slow; `mutex_` is only ever held briefly.
  mutable std::mutex planning_;
  mutable WeightCache weights_;
  mutable std::mutex mutex_;
  /// Both lists have the most recently used entry last.
  mutable std::vector<std::shared_ptr<const Plan>> plans_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace ocellus
