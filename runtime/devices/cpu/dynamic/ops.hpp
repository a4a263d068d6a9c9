// Forms of ops that spare the dynamic kernels a large temporary tensor.
#pragma once

#include "ocellus/runtime/model.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/sampling.hpp"

namespace ocellus::cpu {

/// A RoiAlign whose first input is [N, H, W, C]. The output is the usual one.
struct ChannelsLastRoiAlign {
  op::RoiAlign op;

  static std::string_view name() { return op::RoiAlign::name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// A ScatterElements of indices that are broadcast, as PyTorch exports an assignment to some rows. Inputs:
/// the data, the indices, the updates, and the Broadcast's second input.
struct BroadcastScatter {
  op::ScatterElements op;

  static std::string_view name() { return op::ScatterElements::name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Rewrites a model to use these ops. Call it after use_channels_last().
void lower_for_dynamic_kernels(const Model& model);

}  // namespace ocellus::cpu
