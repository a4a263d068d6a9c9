#pragma once

#include "runtime/devices/opencl/layers/layers.hpp"

namespace ocellus::opencl {

/// The arguments of STORE_ARGS in common.cl.
struct StoreArgs {
  Location epilogue;
  Location operand;
  Location output;
  Pitches pitches;
};

/// The elementwise ops that a kernel applies as it stores. They are data, not code, so that one program
/// serves every layer of every model.
class Epilogue {
 public:
  /// Takes its steps from a Fused node's epilogue, or from a Requantize node. For any other node it is empty.
  explicit Epilogue(const LayerSpec& spec);

  /// The node's inputs that were copied into the epilogue's table.
  const std::vector<std::size_t>& absorbed() const { return absorbed_; }
  StoreArgs store_args(Locations inputs, const Location& output) const;

 private:
  Location table_;
  std::vector<std::size_t> absorbed_;
  /// The one input, if any, that the epilogue reads at run time.
  std::optional<std::size_t> operand_;
  bool operand_by_channel_ = false;
};

}  // namespace ocellus::opencl
