#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// Applies the epilogue of a Fused node. Steps that a Store supports run in registers, as the kernel stores
/// its results. finish() applies the rest afterwards, block by block.
class Epilogue {
 public:
  /// If `uses_store` is false, finish() applies every step.
  explicit Epilogue(const Node& node, bool uses_store = true);

  Store store(const KernelArgs& args) const;
  /// A Store for the output rows from `row` on, which writes them to `out` instead of the output tensor.
  Store store(const KernelArgs& args, std::int64_t row, Rows out) const;
  /// Call it once on each block of the output, after the block has been stored.
  void finish(const KernelArgs& args, std::int64_t row, std::int64_t column, Rows block, Extent extent) const;

 private:
  struct Stage {
    /// A stage with neither an activation nor arithmetic is a Requantize.
    std::optional<Activation> activation;
    std::optional<Arithmetic> arithmetic;
    std::size_t input = 0;
    bool per_channel = false;
  };

  std::optional<std::size_t> bias_;
  std::optional<std::size_t> residual_;
  std::optional<Activation> rectifier_;
  std::vector<float> grid_;
  std::int64_t grid_pitch_ = 0;
  std::vector<Stage> stages_;
};

}  // namespace ocellus::cpu
