// The layers that pick among bytes, and so need not know what those stand for.
#include <algorithm>
#include <cstring>

#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/integer/layers.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::cpu {
namespace {

/// Pools vertically and then horizontally, so a KxK window costs 2K operations instead of K^2.
class ByteMaxPool final : public ByteLineLayer {
 public:
  ByteMaxPool(const Node& node, const op::Window& window)
      : ByteLineLayer({node, window}), line_bytes_(in_cache_lines(g_.x.span(g_.x.output) * g_.channels)) {
    traits_ = {"int8 pooling", true,
               static_cast<std::size_t>(line_bytes_) + scratch_for(2 * std::max(g_.y.kernel, g_.x.kernel))};
  }

  void compute_line(const ByteLineJob& job) const override { pool(job, 0, g_.x.output); }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs) pool(job_for(args, run), run.x, run.length);
  }

 private:
  void pool(const ByteLineJob& job, std::int64_t first, std::int64_t count) const {
    // The line has the columns from `start` on. Its padding is 0, which no byte is below.
    const ByteRows line{reinterpret_cast<std::uint8_t*>(job.scratch), g_.channels};
    const auto** const sources = reinterpret_cast<const std::uint8_t**>(line.data + line_bytes_);
    const std::int64_t start = g_.x.source(first);
    const std::int64_t left = std::max<std::int64_t>(start, 0);
    const std::int64_t right = std::min(start + g_.x.span(count), g_.x.input);
    const std::int64_t pitch = job.input.pixels.pitch;
    const std::span lines(sources, static_cast<std::size_t>(window_lines(job, sources).count));
    for (const std::uint8_t*& source : lines) source += left * pitch;
    std::fill(line.data, line.row(left - start), 0);
    maximum_of(lines, pitch, line.from(left - start), {right - left, g_.channels});
    std::fill(line.row(right - start), line.row(g_.x.span(count)), 0);
    for (std::int64_t tap = 0; tap < g_.x.kernel; ++tap) sources[tap] = line.row(tap * g_.x.dilation);
    maximum_of({sources, static_cast<std::size_t>(g_.x.kernel)}, g_.x.stride * g_.channels, job.out,
               {count, g_.channels});
  }

  std::int64_t line_bytes_;
};

class ByteResize final : public Kernel, public MaskedLayer {
 public:
  explicit ByteResize(const Node& node) : input_(static_shape(node.input(0))) {
    std::vector<op::ResizeTaps> taps = node.as<op::Resize>()->taps(input_, value_of(node.input(1)));
    down_ = std::move(taps[1].indices);
    across_ = std::move(taps[2].indices);
    traits_ = {"int8 resize", true};
  }

  void run(const KernelArgs& args) const override {
    const std::int64_t lines = input_[0] * std::ssize(down_);
    const std::int64_t width = std::ssize(across_);
    const int threads = threads_for(args, static_cast<double>(lines * width * input_[3]) / 16);
    split_across_threads(*this, args, threads, lines, [&](WorkRange range) {
      for (std::int64_t line = range.begin; line < range.end; ++line) {
        const std::int64_t y = line / std::ssize(down_) * input_[1] + down_[line % std::ssize(down_)];
        copy_pixels(args, y, across_, line * width);
      }
    });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs)
      copy_pixels(args, down_[run.y], std::span(across_).subspan(run.x, run.length), run.row);
  }

 private:
  /// Copies these columns of an input line to the output's rows from `row` on.
  void copy_pixels(const KernelArgs& args, std::int64_t y, std::span<const std::int64_t> columns,
                   std::int64_t row) const {
    const ByteRows line = bytes_of(args.inputs[0]).from(y * input_[2]);
    for (const std::int64_t x : columns)
      std::memcpy(bytes_of(args.outputs[0]).row(row++), line.row(x), static_cast<std::size_t>(input_[3]));
  }

  Shape input_;
  /// The input line and column of each output line and column.
  std::vector<std::int64_t> down_;
  std::vector<std::int64_t> across_;
};

}  // namespace

bool repeats_pixels(const Node& node) {
  const auto* resize = node.as<op::Resize>();
  if (resize == nullptr || resize->mode != ResizeMode::nearest ||
      resize->coordinates == op::Resize::Coordinates::crop || !has_elements(node) || !value_of(node.input(1)))
    return false;
  const Shape input = static_shape(node.input(0));
  if (input.size() != 4) return false;
  const std::vector<op::ResizeTaps> taps = resize->taps(input, value_of(node.input(1)));
  return is_identity_resize(taps[0], input[0]) && taps[1].width == 1 && taps[2].width == 1 &&
         is_identity_resize(taps[3], input[3]);
}

Layer make_byte_resampling(const Node& node) {
  if (node.input(0).type() != ElementType::u8) return nullptr;
  if (const auto* pool = channels_last<op::MaxPool>(node))
    return std::make_unique<ByteMaxPool>(node, pool->window);
  return repeats_pixels(node) ? std::make_unique<ByteResize>(node) : nullptr;
}

}  // namespace ocellus::cpu
