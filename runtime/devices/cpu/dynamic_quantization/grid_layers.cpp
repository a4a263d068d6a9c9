#include <algorithm>
#include <cmath>

#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// A pass over all the values of a tensor.
class GridPass : public Kernel {
 protected:
  GridPass(const Shape& shape, const char* name) {
    extent_.width = shape.empty() ? 1 : shape.back();
    extent_.rows = element_count(shape) / extent_.width;
    // Short rows are slow to process one at a time, so they must be contiguous.
    traits_ = {name, extent_.width >= 8};
  }

  int threads_worth_using(const KernelArgs& args) const {
    const int threads = threads_for(args, static_cast<double>(extent_.rows * extent_.width) / 4);
    return static_cast<int>(std::min<std::int64_t>(threads, extent_.rows));
  }

  Extent extent_;
};

class FindGridLayer final : public GridPass {
 public:
  explicit FindGridLayer(const Shape& shape) : GridPass(shape, "range") {
    traits_.scratch_bytes = scratch_for(2);
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_worth_using(args);
    split_across_threads(*this, args, threads, extent_.rows, [&](WorkRange rows) {
      const ValueRange part =
          range_of(rows_of(args.inputs[0]).from(rows.begin), {rows.end - rows.begin, extent_.width});
      rows.scratch[0] = part.low;
      rows.scratch[1] = part.high;
    });
    const auto pitch = static_cast<std::int64_t>(traits_.scratch_bytes / sizeof(float));
    const RangeGrid grid = grid_for(range_of({scratch_of(args), pitch}, {threads, 2}));
    args.outputs[0].as<float>()[0] = grid.scale;
    args.outputs[0].as<float>()[1] = grid.zero;
  }
};

class RoundToGridLayer final : public GridPass, public MaskedLayer {
 public:
  explicit RoundToGridLayer(const Shape& shape) : GridPass(shape, "round") {}

  void run(const KernelArgs& args) const override {
    split_across_threads(*this, args, threads_worth_using(args), extent_.rows,
                         [&](WorkRange rows) { round(args, rows); });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    round(args, {0, pixel_count(runs)});
  }

 private:
  void round(const KernelArgs& args, WorkRange rows) const {
    round_to_grid(grid_in(args.inputs[1]), rows_of(args.inputs[0]).from(rows.begin),
                  rows_of(args.outputs[0]).from(rows.begin), {rows.end - rows.begin, extent_.width});
  }
};

}  // namespace

Layer make_grid_layer(const Node& node) {
  if (node.is<FindGrid>()) return std::make_unique<FindGridLayer>(static_shape(node.input(0)));
  if (node.is<RoundToGrid>()) return std::make_unique<RoundToGridLayer>(static_shape(node.input(0)));
  return nullptr;
}

}  // namespace ocellus::cpu
