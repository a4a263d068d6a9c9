#include <array>
#include <cmath>

#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/kernels/sampling.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/sampling.hpp"

namespace ocellus::cpu {
namespace {

/// Computes the taps of a block of points once, and applies them to each channel.
class GridSampleLayer final : public DynamicKernel {
 public:
  explicit GridSampleLayer(const op::GridSample& op)
      : op_(op), padding_{op.pad_mode()}, width_(std::size_t{1} << static_cast<unsigned>(op.mode)) {}

  std::string_view name() const override { return "grid sample"; }

  bool run(Tensors inputs, Tensors outputs, int threads) const override {
    if (inputs[0].size() == 0 || outputs[0].size() == 0) return false;
    const Shape& shape = inputs[0].shape();
    const std::int64_t points = outputs[0].shape()[2] * outputs[0].shape()[3];
    const std::int64_t blocks = lowering::divide_up(points, PointTaps::capacity);
    const op::Elements<float> grid(inputs[1]);
    const float* in = inputs[0].data<float>();
    float* out = outputs[0].data<float>();
    for_ranges(threads, shape[0] * blocks, [&](std::int64_t begin, std::int64_t end) {
      std::vector<PointTaps> taps(width_ * width_);
      for (std::int64_t block = begin; block < end; ++block) {
        const std::int64_t image = block / blocks;
        const std::int64_t first = block % blocks * PointTaps::capacity;
        const std::int64_t count = std::min(PointTaps::capacity, points - first);
        for (std::int64_t i = 0; i < count; ++i)
          set_point(taps, static_cast<std::size_t>(i), &grid[2 * (image * points + first + i)], shape);
        for (std::int64_t c = image * shape[1]; c < (image + 1) * shape[1]; ++c)
          sample_points(in + c * shape[2] * shape[3], taps, out + c * points + first, count);
      }
    });
    return true;
  }

 private:
  struct AxisTaps {
    std::array<std::int64_t, 4> indices{};
    std::array<float, 4> weights{1};
  };

  AxisTaps axis_taps(float coordinate, std::int64_t size) const {
    // The limits let any position be converted to an integer. NaN goes to the lower one.
    const float position = op_.position(coordinate, size);
    const float at = position > -1e9F ? std::min(position, 1e9F) : -1e9F;
    const std::int64_t first =
        width_ == 1 ? std::llrint(at) : static_cast<std::int64_t>(std::floor(at)) - (width_ == 4 ? 1 : 0);
    AxisTaps taps;
    for (std::size_t i = 0; i < width_; ++i) {
      const std::int64_t index = first + static_cast<std::int64_t>(i);
      taps.indices[i] = index >= 0 && index < size ? index : padding_.source(index, size);
      const double distance = std::abs(static_cast<double>(index) - at);
      if (width_ > 1)
        taps.weights[i] = static_cast<float>(width_ == 4 ? op::cubic_weight(distance, -0.75) : 1 - distance);
    }
    return taps;
  }

  void set_point(std::span<PointTaps> taps, std::size_t place, const float* point, const Shape& shape) const {
    const AxisTaps down = axis_taps(point[1], shape[2]);
    const AxisTaps across = axis_taps(point[0], shape[3]);
    for (std::size_t y = 0; y < width_; ++y) {
      for (std::size_t x = 0; x < width_; ++x) {
        const bool inside = down.indices[y] >= 0 && across.indices[x] >= 0;
        PointTaps& tap = taps[y * width_ + x];
        tap.offsets[place] =
            inside ? static_cast<std::int32_t>(down.indices[y] * shape[3] + across.indices[x]) : -1;
        tap.weights[place] = down.weights[y] * across.weights[x];
      }
    }
  }

  op::GridSample op_;
  op::Pad padding_;
  std::size_t width_;  ///< The taps along each axis: 1 for nearest, 2 for linear and 4 for cubic.
};

}  // namespace

DynamicLayer make_grid_sample(const Node& node) {
  const auto* op = node.as<op::GridSample>();
  if (op == nullptr || !lowering::is_f32(node)) return nullptr;
  const PartialShape& shape = node.output_info().shape;
  return shape.has_rank() && shape.rank() == 4 ? std::make_unique<GridSampleLayer>(*op) : nullptr;
}

}  // namespace ocellus::cpu
