#pragma once

#include <mutex>

#include "runtime/execution/plan.hpp"

namespace ocellus {

/// The executor: runs a model without variables on a device. The inputs' shapes choose the plan, whatever the
/// model's parameters declare. Any thread may use it.
class Program final : public Engine {
 public:
  Program(Body model, std::shared_ptr<const Device> device);
  ~Program() override;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Plans now for the shapes that the model declares, which must be static and all that it is ever given.
  void freeze();
  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override;
  /// On a device that offloads, the results roam.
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
  /// Both have the most recently used last.
  mutable std::vector<std::shared_ptr<const Plan>> plans_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace ocellus
