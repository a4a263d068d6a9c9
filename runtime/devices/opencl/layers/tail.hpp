#pragma once

#include "runtime/devices/opencl/layers/layers.hpp"

namespace ocellus::opencl {

/// The arguments of OUTLET in common.cl.
struct Outlet {
  Location tail;
  Location operand;
  Location output;
  Pitches pitches;
};

/// The elementwise ops that a kernel applies as it stores. They are data, not code, so that one program
/// serves every layer of every model.
class Epilogue {
 public:
  /// The tail of a lowering::Fused, or a lowering::Requantize itself. Any other node has an empty one.
  explicit Epilogue(const Site& site);

  /// Those of the node's inputs that went into its table.
  const std::vector<std::size_t>& absorbed() const { return absorbed_; }
  Outlet outlet(Locations inputs, const Location& output) const;

 private:
  Location table_;
  std::vector<std::size_t> absorbed_;
  /// The one input that it reads as it runs.
  std::optional<std::size_t> operand_;
  bool operand_by_channel_ = false;
};

}  // namespace ocellus::opencl
