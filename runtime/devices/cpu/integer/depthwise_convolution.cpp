#include <algorithm>
#include <map>
#include <utility>

#include "runtime/devices/cpu/integer/epilogue.hpp"
#include "runtime/devices/cpu/integer/kernels/depthwise.hpp"
#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

class IntegerDepthwise final : public ByteLineLayer {
 public:
  IntegerDepthwise(const Node& node, const Geometry& geometry)
      : ByteLineLayer(geometry),
        width_(std::max(g_.channels, vector_shape().lanes)),
        zeros_(node.as<Quantized>()->grids[0].zeros),
        epilogue_(node, zeros_, is_narrow()),
        weights_(static_cast<std::size_t>(g_.taps() * width_)),
        block_pixels_(std::max<std::int64_t>(2048 / width_ / 8, 1) * 8) {
    zeros_.resize(static_cast<std::size_t>(width_));
    const std::int16_t* level = value_of(node.input(1)).data<std::int16_t>();
    for (std::int64_t c = 0; c < g_.channels; ++c) {
      for (std::int64_t tap = 0; tap < g_.taps(); ++tap)
        weights_[tap * width_ + c] = static_cast<float>(*level++) * epilogue_.scales()[c];
    }
    for (std::int64_t y = 0; y < g_.y.output; ++y) {
      const WindowAxis::Taps taps = g_.y.taps_inside(y);
      const auto [entry, is_new] = biases_.try_emplace({taps.first, taps.count});
      if (is_new) entry->second = biases_for(taps);
      line_biases_.push_back(entry->second.data());
    }
    block_start_ = static_cast<std::int64_t>(scratch_for(2 * g_.y.kernel) / sizeof(float));
    copies_start_ = block_start_ + 2 * block_pixels_ * width_;
    const std::int64_t copied_bytes = is_narrow() ? g_.y.kernel * g_.x.input * g_.channels + max_lanes : 0;
    traits_ = {.name = "int8 depthwise",
               .takes_pitch = true,
               .scratch_bytes = scratch_for(copies_start_ + divide_up(copied_bytes, word_bytes)),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    const ByteLines input = ByteLines::of(args.inputs[0], g_.x.input);
    split_across_threads(*this, args, threads_for(args, traits_.flops / 16), g_.batch * g_.y.output,
                         [&](WorkRange range) {
                           for (std::int64_t line = range.begin; line < range.end; ++line) {
                             const std::int64_t row = line * g_.x.output;
                             convolve({args, input, line, {}, range.scratch}, 0, g_.x.output, row,
                                      epilogue_.from(args.outputs[0], row));
                           }
                         });
  }

  void compute_line(const ByteLineJob& job) const override {
    convolve(job, 0, g_.x.output, job.line * g_.x.output, view_of(job.out));
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs)
      convolve(job_for(args, run), run.x, run.length, run.row, epilogue_.from(args.outputs[0], run.row));
  }

 private:
  /// The kernel reads and writes a whole vector for each pixel, so fewer channels go through scratch memory.
  bool is_narrow() const { return g_.channels < width_; }

  /// The kernel multiplies by bytes without subtracting their zero, so the bias makes up for that, in the
  /// kernel rows that are not over padding.
  std::vector<float> biases_for(WindowAxis::Taps lines) const {
    std::vector<float> biases;
    for (std::int64_t c = 0; c < width_; ++c) {
      double sum = 0;
      for (std::int64_t i = 0; i < lines.count * g_.x.kernel; ++i)
        sum += weights_[(lines.first * g_.x.kernel + i) * width_ + c];
      biases.push_back(static_cast<float>(epilogue_.biases()[c] - sum * zeros_[c]));
    }
    return biases;
  }

  /// Copies the columns that the pixels from `first` on read, and points `lines` at the copies.
  void copy_lines(const ByteLineJob& job, std::span<const std::uint8_t*> lines, std::int64_t first,
                  std::int64_t count) const {
    const auto left = std::clamp<std::int64_t>(g_.x.source(first), 0, g_.x.input);
    const auto right = std::clamp<std::int64_t>(g_.x.source(first) + g_.x.span(count), left, g_.x.input);
    ByteRows copy{reinterpret_cast<std::uint8_t*>(job.scratch + copies_start_), g_.channels};
    for (const std::uint8_t*& line : lines) {
      copy_rows(ConstByteRows{line, job.input.pixels.pitch}.from(left), copy.from(left),
                {right - left, g_.channels});
      line = std::exchange(copy, copy.from(g_.x.input)).data;
    }
  }

  /// Computes `count` pixels of the job's line from `first` on, which are the output's rows from `row` on.
  void convolve(const ByteLineJob& job, std::int64_t first, std::int64_t count, std::int64_t row,
                const View& out) const {
    const auto** const starts = reinterpret_cast<const std::uint8_t**>(job.scratch);
    const WindowAxis::Taps taps = window_lines(job, starts);
    const std::span lines(starts, static_cast<std::size_t>(taps.count));
    if (is_narrow()) copy_lines(job, lines, first, count);
    for (std::int64_t done = 0, pixels = 0; done < count; done += pixels) {
      pixels = epilogue_.uses_block() && count - done >= 2 * block_pixels_ ? block_pixels_ : count - done;
      const View to = epilogue_.from(out, done);
      SumStore store = epilogue_.store(to, 0, {job.scratch + block_start_, width_});
      store.biases = line_biases_[job.line % g_.y.output];
      depthwise(ByteDepthwiseRow{{.lines = lines,
                                  .pitch = is_narrow() ? g_.channels : job.input.pixels.pitch,
                                  .weights = weights_.data() +
                                             std::min(taps.first, g_.y.kernel) * g_.x.kernel * width_,
                                  .channels = width_,
                                  .input_width = g_.x.input,
                                  .output_width = pixels,
                                  .kernel_width = g_.x.kernel,
                                  .stride = g_.x.stride,
                                  .dilation = g_.x.dilation,
                                  .pad = -g_.x.source(first + done)},
                                 zeros_.data()},
                store);
      epilogue_.finish(job.args, row + done, 0, store, to, {pixels, g_.channels});
    }
  }

  /// The channels that the kernel computes.
  std::int64_t width_;
  std::vector<float> zeros_;
  IntegerEpilogue epilogue_;
  /// [taps, channels].
  std::vector<float> weights_;
  /// The biases for each range of kernel rows, and for each output line.
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<float>> biases_;
  std::vector<const float*> line_biases_;
  /// The pixels that pass through the epilogue at a time. A line's last block may be twice as long.
  std::int64_t block_pixels_;
  /// Offsets into the scratch memory, in floats.
  std::int64_t block_start_ = 0;
  std::int64_t copies_start_ = 0;
};

}  // namespace

Layer make_integer_depthwise(const Node& node, const Geometry& geometry) {
  return std::make_unique<IntegerDepthwise>(node, geometry);
}

}  // namespace ocellus::cpu
