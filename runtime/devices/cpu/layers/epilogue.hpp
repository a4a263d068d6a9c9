#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// The tail of a Fused node. What the kernels' stores can do is done there, and the rest block by block
/// after.
class Epilogue {
 public:
  /// Without `uses_store`, all is left to finish().
  explicit Epilogue(const Node& node, bool uses_store = true);

  Store store(const KernelArgs& args) const;
  /// For the output's rows from `row` on, sent to `out` instead.
  Store store(const KernelArgs& args, std::int64_t row, Rows out) const;
  /// Call it once on each block of the output, after the block has been stored.
  void finish(const KernelArgs& args, std::int64_t row, std::int64_t column, Rows block, Extent extent) const;

 private:
  struct Stage {
    /// Neither of the two means Requantize.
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
