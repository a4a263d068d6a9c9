#pragma once

#include "runtime/devices/cpu/integer/grids.hpp"
#include "runtime/devices/cpu/integer/layers.hpp"

namespace ocellus::cpu {

/// Applies the epilogue of a Quantized node. Constant scales and shifts are folded into the terms that turn
/// sums into values. If only a clamp and the rounding to bytes follow, the kernel does those too, in
/// registers. Otherwise it writes a block of floats, which finish() takes through the other steps while it is
/// in the cache.
class IntegerEpilogue {
 public:
  /// For an Elementwise node, which has no sums.
  explicit IntegerEpilogue(const Node& node);
  /// For a layer whose sums are those of weights' levels times bytes minus `zeros`, which has one value for
  /// each filter. If `needs_block` is true, its kernel cannot write to the output itself.
  IntegerEpilogue(const Node& node, const std::vector<float>& zeros, bool needs_block);

  /// Whether the kernel writes to scratch memory instead of the output.
  bool uses_block() const { return uses_block_; }
  /// Each filter's result is its sum * scale + bias. Both lists are padded for whole vectors.
  const std::vector<float>& scales() const { return scales_; }
  const std::vector<float>& biases() const { return biases_; }

  /// The output from `row` on.
  View from(const View& out, std::int64_t row) const {
    return {out.data + row * out.pitch * (writes_bytes_ ? 1 : word_bytes), out.pitch};
  }
  /// Where the kernel should put the sums of the columns from `column` on: in `out`, or in `block`.
  SumStore store(const View& out, std::int64_t column, Rows block) const;
  /// Call it once for each block that the kernel has stored. `row` is the block's first row in the output
  /// tensor, and `out` is where that row goes.
  void finish(const KernelArgs& args, std::int64_t row, std::int64_t column, const SumStore& store,
              const View& out, Extent extent) const {
    const Rows block{reinterpret_cast<float*>(store.out), store.pitch};
    if (store.type == SumStore::Type::floats) finish(args, row, column, block, block, out, extent);
  }
  /// The same, for `values` that must not be overwritten unless they are `block`.
  void finish(const KernelArgs& args, std::int64_t row, std::int64_t column, ConstRows values, Rows block,
              const View& out, Extent extent) const;

 private:
  struct Stage {
    /// A stage with neither an activation nor arithmetic is a Requantize.
    std::optional<Activation> activation;
    std::optional<Arithmetic> arithmetic;
    std::size_t input = 0;
    bool per_channel = false;
    /// For an operand of bytes.
    std::optional<ChannelTable> grid;
  };

  bool fold_first_stage(const Node& node);
  void fold_rounding(double largest_sum);

  bool writes_bytes_;
  bool uses_block_ = false;
  bool stores_bytes_ = false;
  /// Whether a swish is applied together with the rounding to bytes, instead of as a stage.
  bool ends_in_swish_ = false;
  std::int64_t channels_;
  std::vector<Stage> stages_;
  ChannelTable quantizer_;
  std::vector<float> scales_;
  std::vector<float> biases_;
  /// The limits of the bytes that the kernel stores, if saturation does not give them.
  std::vector<float> lowest_;
  std::vector<float> highest_;
};

/// The epilogue of a layer whose sums have the offsets of input_zero_of().
IntegerEpilogue gemm_epilogue(const Node& node, bool needs_block);

}  // namespace ocellus::cpu
