#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// Applies a Fused node's epilogue: the elementwise ops after its convolution or matrix multiplication. Steps
/// that a Store supports run in registers, as the kernel stores its results. finish() applies the rest
/// afterwards, block by block.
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

  /// The steps that run in the Store. `bias_` and `residual_` are indices of the node's inputs.
  std::optional<std::size_t> bias_;
  std::optional<std::size_t> residual_;
  std::optional<Activation> rectifier_;
  /// Requantize's table, or empty if the Store does not requantise.
  std::vector<float> grid_;
  std::int64_t grid_pitch_ = 0;
  /// The steps that finish() applies.
  std::vector<Stage> stages_;
};

}  // namespace ocellus::cpu
