#include <array>

#include "runtime/devices/cpu/layers/masked_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// Shorter rows are slow to process one at a time, so the kernel requires them to be contiguous.
constexpr std::int64_t min_row_width = 8;

/// Applies an activation, or Requantize if it is given none.
class UnaryLayer final : public Kernel, public MaskedLayer {
 public:
  UnaryLayer(const Shape& shape, std::optional<Activation> activation) : activation_(activation) {
    extent_.width = shape.empty() ? 1 : shape.back();
    extent_.rows = element_count(shape) / extent_.width;
    traits_ = {"elementwise", extent_.width >= min_row_width};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, static_cast<double>(extent_.rows * extent_.width) / 2);
    split_across_threads(*this, args, threads, extent_.rows, [&](WorkRange range) { compute(args, range); });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    compute(args, {0, pixel_count(runs)});
  }

 private:
  void compute(const KernelArgs& args, WorkRange range) const {
    const ConstRows in = rows_of(args.inputs[0]).from(range.begin);
    const Rows out = rows_of(args.outputs[0]).from(range.begin);
    const Extent block{range.end - range.begin, extent_.width};
    activation_ ? apply(*activation_, in, out, block) : requantize(rows_of(args.inputs[1]), in, out, block);
  }

  std::optional<Activation> activation_;
  Extent extent_;
};

class BinaryLayer final : public Kernel, public MaskedLayer {
 public:
  BinaryLayer(const Node& node, Arithmetic arithmetic) : arithmetic_(arithmetic) {
    const Shape output = node.output_info().shape.to_shape();
    traits_ = {"elementwise", !output.empty() && output.back() >= min_row_width};
    // Merge neighbouring axes that broadcast in the same way. The last axis stays separate if its rows may
    // have a pitch.
    for (std::size_t back = 1; back <= output.size(); ++back) {
      Axis axis{output[output.size() - back]};
      for (std::size_t side = 0; side < 2; ++side) {
        const Shape operand = static_shape(node.input(side));
        axis.varies[side] = back <= operand.size() && operand[operand.size() - back] > 1;
      }
      if (axis.size == 1) continue;
      const bool joins =
          !axes_.empty() && axes_.back().varies == axis.varies && !(traits_.takes_pitch && axes_.size() == 1);
      joins ? void(axes_.back().size *= axis.size) : axes_.push_back(axis);
    }
    axes_.resize(std::max<std::size_t>(axes_.size(), 2));
    rows_ = element_count(output) / axes_[0].size;
    channels_ = output.empty() ? 1 : output.back();
    for (std::size_t side = 0; side < 2; ++side) {
      const Shape operand = static_shape(node.input(side));
      const std::int64_t channels = operand.empty() ? 1 : operand.back();
      operands_[side] = {element_count(operand) > channels, channels == channels_};
    }
  }

  void run(const KernelArgs& args) const override {
    const std::int64_t width = axes_[0].size;
    const Rows out{args.outputs[0].as<float>(), traits_.takes_pitch ? args.outputs[0].pitch : width};
    split_across_threads(
        *this, args, threads_for(args, static_cast<double>(rows_ * width) / 2), rows_, [&](WorkRange range) {
          for (std::int64_t row = range.begin, count = 0; row < range.end; row += count) {
            count = std::min(axes_[1].size - row % axes_[1].size, range.end - row);
            apply(arithmetic_, operand(args, 0, row), operand(args, 1, row), out.from(row), {count, width});
          }
        });
  }

  /// Each operand must have either all the output's pixels, or one pixel that is broadcast.
  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    const auto packed = [&](std::size_t side) {
      const View& view = args.inputs[side];
      return RowOperand{{view.as<float>(), operands_[side].per_pixel ? view.pitch : 0},
                        !operands_[side].per_channel};
    };
    apply(arithmetic_, packed(0), packed(1), rows_of(args.outputs[0]), {pixel_count(runs), channels_});
  }

 private:
  struct ImageOperand {
    bool per_pixel = false;
    bool per_channel = false;
  };

  struct Axis {
    std::int64_t size = 1;
    /// For each operand, false if it is broadcast along this axis.
    std::array<bool, 2> varies{true, true};
  };

  RowOperand operand(const KernelArgs& args, std::size_t side, std::int64_t row) const {
    const View& view = args.inputs[side];
    const std::int64_t dense_pitch = axes_[0].varies[side] ? axes_[0].size : 1;
    std::int64_t stride = traits_.takes_pitch ? view.pitch : dense_pitch;
    RowOperand found{{view.as<float>(), axes_[1].varies[side] ? stride : 0}, !axes_[0].varies[side]};
    for (const Axis& axis : std::span(axes_).subspan(1)) {
      if (axis.varies[side]) {
        found.rows.data += row % axis.size * stride;
        stride *= axis.size;
      }
      row /= axis.size;
    }
    return found;
  }

  Arithmetic arithmetic_;
  /// The merged axes, innermost first.
  std::vector<Axis> axes_;
  std::int64_t rows_ = 0;
  /// The same shapes, seen as channels-last images.
  std::int64_t channels_ = 1;
  std::array<ImageOperand, 2> operands_;
};

}  // namespace

Layer make_elementwise(const Node& node) {
  if (!is_f32(node)) return nullptr;
  if (const auto arithmetic = arithmetic_of(node.op()))
    return std::make_unique<BinaryLayer>(node, *arithmetic);
  const std::optional<Activation> activation = activation_of(node.op());
  if (!activation && !node.is<Requantize>()) return nullptr;
  return std::make_unique<UnaryLayer>(static_shape(node.input(0)), activation);
}

}  // namespace ocellus::cpu
