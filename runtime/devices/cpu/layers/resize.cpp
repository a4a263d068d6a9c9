#include "runtime/ops/resize.hpp"

#include <algorithm>
#include <array>

#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

constexpr std::int64_t max_taps = 64;

/// Resizes two neighbouring axes of [images, height, width, channels], one after the other.
class Resize final : public Kernel, public MaskedLayer {
 public:
  Resize(const Shape& input, std::size_t y_axis, op::ResizeTaps down, op::ResizeTaps across)
      : down_(std::move(down)),
        across_(std::move(across)),
        images_(product(input, 0, y_axis)),
        height_(input[y_axis]),
        width_(input[y_axis + 1]),
        channels_(product(input, y_axis + 2, input.size())) {
    const std::int64_t lines = std::ssize(down_.indices) / down_.width;
    line_size_ = std::ssize(across_.indices) / across_.width * channels_;
    enlarges_ = down_.width > 1 && lines > height_;
    traits_ = {"resize", y_axis + 3 == input.size(),
               scratch_for(std::max(width_ * channels_, enlarges_ ? down_.width * line_size_ : 0))};
  }

  void run(const KernelArgs& args) const override {
    const ConstRows input{args.inputs[0].as<float>(), traits_.takes_pitch ? args.inputs[0].pitch : channels_};
    const Rows output{args.outputs[0].as<float>(), traits_.takes_pitch ? args.outputs[0].pitch : channels_};
    const std::int64_t lines = std::ssize(down_.indices) / down_.width;
    const std::int64_t pixels = std::ssize(across_.indices) / across_.width;
    const auto cycles = static_cast<double>(images_ * lines * pixels * channels_) / 2;
    split_across_threads(*this, args, threads_for(args, cycles), images_ * lines, [&](WorkRange range) {
      if (enlarges_) return enlarge(input, output, range);
      for (std::int64_t line = range.begin; line < range.end; ++line) {
        resize_line(input.from(line / lines * height_ * width_), line % lines, 0, pixels,
                    output.from(line * pixels), range.scratch);
      }
    });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs) {
      resize_line(rows_of(args.inputs[0]), run.y, run.x, run.x + run.length,
                  rows_of(args.outputs[0]).from(run.row), scratch_of(args));
    }
  }

 private:
  void mix(const op::ResizeTaps& taps, std::int64_t position, ConstRows along, std::int64_t pitch, Rows out,
           std::int64_t count) const {
    std::array<const float*, max_taps> sources;
    const std::int64_t first = position * taps.width;
    for (std::int64_t i = 0; i < taps.width; ++i) sources[i] = along.row(taps.indices[first + i]);
    weighted_sum_of({{sources.data(), static_cast<std::size_t>(taps.width)}, pitch}, &taps.weights[first],
                    out, {count, channels_});
  }

  /// Resizes horizontally first, which is the slower direction, so that several output lines share that work.
  void enlarge(ConstRows input, Rows output, WorkRange range) const {
    const std::int64_t lines = std::ssize(down_.indices) / down_.width;
    const std::int64_t pixels = line_size_ / channels_;
    const auto taps = static_cast<std::size_t>(down_.width);
    // The input line that each slot of the scratch memory holds.
    std::array<std::int64_t, max_taps> held;
    held.fill(-1);
    const auto slots = std::span(held).first(taps);
    std::array<const float*, max_taps> sources;
    for (std::int64_t line = range.begin; line < range.end; ++line) {
      const std::int64_t top = line / lines * height_;
      const auto needed = std::span(down_.indices).subspan(line % lines * down_.width, taps);
      for (std::size_t tap = 0; tap < taps; ++tap) {
        auto slot = std::ranges::find(slots, top + needed[tap]);
        const bool is_new = slot == slots.end();
        if (is_new) {
          slot = std::ranges::find_if(
              slots, [&](std::int64_t y) { return std::ranges::count(needed, y - top) == 0; });
        }
        float* const resized = range.scratch + (slot - slots.begin()) * line_size_;
        *slot = top + needed[tap];
        if (is_new) resize_across(input.from(*slot * width_), 0, pixels, {resized, channels_});
        sources[tap] = resized;
      }
      weighted_sum_of({{sources.data(), taps}, channels_}, &down_.weights[line % lines * down_.width],
                      output.from(line * pixels), {pixels, channels_});
    }
  }

  /// Computes the pixels from `first` up to `end` of output line `y`. `out` is the first of them.
  void resize_line(ConstRows pixels, std::int64_t y, std::int64_t first, std::int64_t end, Rows out,
                   float* scratch) const {
    const ConstRows lines{pixels.data, width_ * pixels.pitch};
    if (down_.width == 1) return resize_across({lines.row(down_.indices[y]), pixels.pitch}, first, end, out);
    const auto [left, right] = std::ranges::minmax(std::span(across_.indices.begin() + first * across_.width,
                                                             across_.indices.begin() + end * across_.width));
    const Rows mixed{scratch, channels_};
    mix(down_, y, lines.from(0, left * pixels.pitch), pixels.pitch, mixed.from(left), right + 1 - left);
    resize_across(mixed, first, end, out);
  }

  void resize_across(ConstRows in, std::int64_t first, std::int64_t end, Rows out) const {
    for (std::int64_t x = first; x < end; ++x, out = out.from(1)) {
      if (channels_ == 1) {
        float sum = 0;
        for (std::int64_t i = x * across_.width; i < (x + 1) * across_.width; ++i)
          sum += *in.row(across_.indices[i]) * across_.weights[i];
        *out.data = sum;
      } else if (across_.width == 1) {
        std::copy_n(in.row(across_.indices[x]), channels_, out.data);
      } else {
        mix(across_, x, in, 0, out, 1);
      }
    }
  }

  /// The source indices and weights for each output position, vertically and horizontally.
  op::ResizeTaps down_;
  op::ResizeTaps across_;
  std::int64_t images_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t channels_;
  /// The elements in an output line.
  std::int64_t line_size_ = 0;
  bool enlarges_ = false;
};

}  // namespace

Layer make_resize(const Node& node) {
  const auto* resize = node.as<op::Resize>();
  if (resize == nullptr || !is_f32(node) || resize->coordinates == op::Resize::Coordinates::crop)
    return nullptr;
  const Shape input = static_shape(node.input(0));
  if (!value_of(node.input(1)) || input.size() < 2) return nullptr;
  std::vector<op::ResizeTaps> taps = resize->taps(input, value_of(node.input(1)));
  std::size_t y_axis = 0;
  while (y_axis + 2 < input.size() && is_identity_resize(taps[y_axis], input[y_axis])) ++y_axis;
  for (std::size_t axis = y_axis; axis < input.size(); ++axis) {
    if (axis > y_axis + 1 ? !is_identity_resize(taps[axis], input[axis]) : taps[axis].width > max_taps)
      return nullptr;
  }
  return std::make_unique<Resize>(input, y_axis, std::move(taps[y_axis]), std::move(taps[y_axis + 1]));
}

}  // namespace ocellus::cpu
