#include "runtime/ops/pooling.hpp"

#include <array>
#include <limits>

#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/layers/line_layer.hpp"

namespace ocellus::cpu {
namespace {

/// Pools vertically and then horizontally, so a KxK window costs 2K operations instead of K^2.
class Pooling final : public LineLayer {
 public:
  Pooling(const Node& node, const op::Window& window, const op::AvgPool* average)
      : LineLayer({node, window}),
        pads_end_(window.pads_end),
        averages_(average != nullptr),
        counts_padding_(averages_ && average->count_padding) {
    max_taps_ = std::max(std::min(g_.y.kernel, g_.y.input), std::min(g_.x.kernel, g_.x.input));
    line_bytes_ = scratch_for(g_.x.input * g_.channels + max_taps_);
    traits_ = {"pooling", true, line_bytes_ + scratch_for(2 * max_taps_)};
  }

  void compute_line(const LineJob& job) const override { pool_pixels(job, 0, g_.x.output); }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs) pool_pixels(job_for(args, run), run.x, run.x + run.length);
  }

 private:
  /// Scratch arrays: the address of each tap to combine and, for an average, its weight.
  struct Lists {
    const float** sources;
    float* weights;
  };

  void pool_pixels(const LineJob& job, std::int64_t first, std::int64_t end) const {
    const Rows pooled{job.scratch, g_.channels};
    const Lists lists{reinterpret_cast<const float**>(job.scratch + line_bytes_ / sizeof(float)),
                      pooled.row(g_.x.input)};
    const auto left = std::clamp<std::int64_t>(g_.x.source(first), 0, g_.x.input);
    const auto right = std::clamp<std::int64_t>(g_.x.source(end - 1, g_.x.kernel - 1) + 1, left, g_.x.input);
    const std::int64_t pitch = job.input.pixels.pitch;
    const WindowAxis::Taps lines = window_lines(job, lists.sources);
    for (std::int64_t i = 0; i < lines.count; ++i) lists.sources[i] += left * pitch;
    if (!averages_ && lines.count == 2 && g_.x.kernel == 2 && !g_.x.reads_padding()) {
      // A 2x2 window is faster in one pass.
      const std::int64_t next = g_.x.dilation * pitch;
      const std::array sources{lists.sources[0], lists.sources[1], lists.sources[0] + next,
                               lists.sources[1] + next};
      return maximum_of({sources, g_.x.stride * pitch}, job.out, {end - first, g_.channels});
    }
    pool(lists, 0, job.line % g_.y.output, lines, pitch, pooled.from(left), right - left);
    for (std::int64_t x = first, count = 0; x < end; x += count) {
      // One call handles all the windows that lie wholly inside the input.
      const std::int64_t room = g_.x.input - 1 - g_.x.source(x, g_.x.kernel - 1);
      count = g_.x.source(x) >= 0 && room >= 0 ? std::min(room / g_.x.stride + 1, end - x) : 1;
      const WindowAxis::Taps taps = g_.x.taps_inside(x);
      for (std::int64_t i = 0; i < taps.count; ++i)
        lists.sources[i] = pooled.row(g_.x.source(x, taps.first + i));
      pool(lists, 1, x, taps, g_.x.stride * g_.channels, job.out.from(x - first), count);
    }
  }

  /// Combines the listed taps of the window at `position`, for `count` pixels that are `pitch` apart.
  void pool(const Lists& lists, std::size_t axis, std::int64_t position, WindowAxis::Taps taps,
            std::int64_t pitch, Rows out, std::int64_t count) const {
    const Sources sources{{lists.sources, static_cast<std::size_t>(taps.count)}, pitch};
    if (!averages_ && taps.count == 0) {
      for (std::int64_t i = 0; i < count; ++i)
        fill(out.row(i), g_.channels, std::numeric_limits<float>::lowest());
      return;
    }
    if (!averages_) return maximum_of(sources, out, {count, g_.channels});
    const WindowAxis& window_axis = axis == 0 ? g_.y : g_.x;
    const std::int64_t divisor =
        counts_padding_
            ? taps.first + window_axis.taps_below(position, window_axis.input + pads_end_[axis]).count
            : taps.count;
    std::fill_n(lists.weights, taps.count, 1 / static_cast<float>(divisor));
    weighted_sum_of(sources, lists.weights, out, {count, g_.channels});
  }

  Shape pads_end_;
  bool averages_;
  bool counts_padding_;
  std::int64_t max_taps_ = 0;
  std::size_t line_bytes_ = 0;
};

}  // namespace

Layer make_pooling(const Node& node) {
  if (const auto* pool = channels_last<op::MaxPool>(node))
    return std::make_unique<Pooling>(node, pool->window, nullptr);
  if (const auto* pool = channels_last<op::AvgPool>(node))
    return std::make_unique<Pooling>(node, pool->window, pool);
  return nullptr;
}

}  // namespace ocellus::cpu
