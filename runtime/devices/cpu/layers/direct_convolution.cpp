// Computes any convolution as a GEMM. A band of input lines is copied, with its padding, into a block that
// stays in the cache. There each line of a window is contiguous, and borders need no special case.
#include <array>
#include <utility>

#include "runtime/devices/cpu/half/half_weights.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

/// About how many output pixels one GEMM computes.
constexpr std::int64_t band_pixels = 192;
/// A vector's worth of floats after a band, and after each line of a strip.
constexpr std::int64_t line_padding = 16;

/// Repacks each group's [filters, channels, taps] into panels with one row per tap and channel.
Tensor pack(const Tensor& weights, const Geometry& geometry) {
  const VectorShape vectors = vector_shape();
  const std::int64_t filters = geometry.filters / geometry.groups;
  const std::int64_t channels = geometry.channels / geometry.groups;
  const std::int64_t taps = geometry.taps();
  Tensor packed(ElementType::f32, {geometry.groups, vectors.padded(filters) * taps * channels});
  float* to = packed.data<float>();
  for (std::int64_t group = 0; group < geometry.groups; ++group) {
    for (std::int64_t first = 0; first < filters; first += vectors.panel_width) {
      const std::int64_t width = std::min(vectors.panel_width, filters - first);
      const float* from = weights.data<float>() + (group * filters + first) * channels * taps;
      for (std::int64_t tap = 0; tap < taps; ++tap, to += channels * vectors.padded(width)) {
        pack_panels({from + tap, channels, width, taps, channels * taps}, to);
      }
    }
  }
  return packed;
}

class DirectConvolution final : public LineLayer {
 public:
  DirectConvolution(const Node& node, const Geometry& geometry, WeightCache& cache,
                    ComputePrecision precision)
      : LineLayer(geometry),
        channels_(g_.channels / g_.groups),
        filters_(g_.filters / g_.groups),
        epilogue_(node) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, packed_key("direct " + std::to_string(g_.groups)),
                        [&] { return pack(weights, g_); });
    const std::int64_t inputs = channels_ * g_.x.stride * (g_.y.kernel == 1 ? 1 : g_.y.stride);
    half_ = {precision, packed_, {g_.taps() * channels_, filters_, inputs}, cache};
    band_lines_ = divide_up(g_.y.output, divide_up(g_.y.output, divide_up(band_pixels, g_.x.output)));
    line_size_ = g_.x.span(g_.x.output) * channels_;

    const std::int64_t adjacent_taps = g_.x.dilation == 1 ? g_.x.kernel : 1;
    run_length_ = adjacent_taps * channels_;
    for (std::int64_t tap = 0; tap < g_.taps(); tap += adjacent_taps) {
      const std::int64_t across = tap % g_.x.kernel * g_.x.dilation * channels_;
      runs_.push_back(tap / g_.x.kernel * g_.y.dilation * line_size_ + across);
      strip_runs_.push_back(tap / g_.x.kernel * strip_line_size() + across);
    }
    for (std::int64_t pixel = 0; pixel < band_lines_ * g_.x.output; ++pixel) {
      windows_.push_back(pixel / g_.x.output * g_.y.stride * line_size_ +
                         pixel % g_.x.output * g_.x.stride * channels_);
    }
    band_size_ = g_.y.span(band_lines_) * line_size_ + line_padding;
    traits_ = {.name = half_.name("direct"),
               .takes_pitch = true,
               .scratch_bytes = scratch_for(band_size_ + half_.scratch_floats(band_size_)),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, cycles_for(traits_.flops));
    const std::int64_t lines = g_.batch * g_.y.output;
    const std::int64_t panel = vector_shape().panel_width;
    if (splits_columns(threads, g_.output_pixels(), filters_)) {
      split_across_threads(*this, args, threads, divide_up(filters_, panel), [&](WorkRange range) {
        convolve(args, {0, lines, range.scratch}, range.begin * panel, std::min(range.end * panel, filters_));
      });
    } else {
      split_across_threads(*this, args, threads, lines,
                           [&](WorkRange range) { convolve(args, range, 0, filters_); });
    }
  }

  void compute_line(const LineJob& job) const override { convolve_band(job, 1, 0, filters_); }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (std::int64_t group = 0; group < g_.groups; ++group) convolve_runs(args, runs, group);
  }

  std::size_t masked_scratch_bytes() const override {
    return scratch_for(strip_size() + half_.scratch_floats(strip_size()));
  }

 private:
  /// run_masked() copies the input under each PixelRun into a strip, side by side, as if it were one long
  /// line.
  std::int64_t strip_pixels() const { return 2 * g_.x.span(band_pixels); }
  std::int64_t strip_line_size() const { return strip_pixels() * channels_ + line_padding; }
  std::int64_t strip_size() const { return g_.y.kernel * strip_line_size(); }

  void convolve_runs(const KernelArgs& args, PixelRuns runs, std::int64_t group) const {
    const Lines input = Lines::of(args.inputs[0], g_.x.input);
    float* const strip = scratch_of(args);
    std::array<std::int64_t, band_pixels> windows;
    std::int64_t row = 0;
    std::int64_t count = 0;
    std::int64_t used = 0;
    const auto flush = [&] {
      const HalfRows halves = half_.narrow({strip, strip_line_size()}, {g_.y.kernel, used * channels_},
                                           strip + strip_size(), strip_line_size());
      multiply(args, {{strip}, count, run_length_, strip_runs_, windows.data()}, halves, row,
               rows_of(args.outputs[0]).from(row), group, 0, filters_);
      row += std::exchange(count, 0);
      used = 0;
    };
    for (const PixelRun& run : runs) {
      for (std::int64_t x = run.x, pixels = 0; x < run.x + run.length; x += pixels) {
        pixels = std::min(run.x + run.length - x, band_pixels - count);
        if (used + g_.x.span(pixels) > strip_pixels()) flush();
        for (std::int64_t tap = 0; tap < g_.y.kernel; ++tap) {
          copy_line(input, 0, g_.y.source(run.y, tap), group, {g_.x.source(x), g_.x.span(pixels)},
                    strip + tap * strip_line_size() + used * channels_);
        }
        for (std::int64_t i = 0; i < pixels; ++i) windows[count++] = (used + i * g_.x.stride) * channels_;
        used += g_.x.span(pixels);
        if (count == band_pixels) flush();
      }
    }
    if (count > 0) flush();
  }

  void convolve(const KernelArgs& args, WorkRange lines, std::int64_t first_filter,
                std::int64_t end_filter) const {
    const Lines input = Lines::of(args.inputs[0], g_.x.input);
    const Lines output = Lines::of(args.outputs[0], g_.x.output);
    for (std::int64_t line = lines.begin, count = 0; line < lines.end; line += count) {
      count = std::min({band_lines_, lines.end - line, g_.y.output - line % g_.y.output});
      convolve_band({args, input, line, output[line], lines.scratch}, count, first_filter, end_filter);
    }
  }

  void convolve_band(const LineJob& job, std::int64_t lines, std::int64_t first_filter,
                     std::int64_t end_filter) const {
    const std::int64_t pixels = lines * g_.x.output;
    const GemmRows windows = g_.is_pointwise()
                                 ? GemmRows{{job.scratch, channels_}, pixels, channels_}
                                 : GemmRows{{job.scratch}, pixels, run_length_, runs_, windows_.data()};
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      copy_band(job, g_.y.span(lines), group);
      multiply(job.args, windows, {narrow_band(job.scratch, lines), windows.rows.pitch},
               job.line * g_.x.output, job.out, group, first_filter, end_filter);
    }
  }

  /// Returns the band for this many output lines as f16, or null if it has to stay f32.
  const Half* narrow_band(float* band, std::int64_t lines) const {
    // The lines that a stride steps over were not copied.
    const std::int64_t pitch = (g_.y.kernel == 1 ? g_.y.stride : 1) * line_size_;
    const Extent copied{g_.y.kernel == 1 ? lines : g_.y.span(lines), line_size_};
    return half_.narrow({band, pitch}, copied, band + band_size_, pitch).data;
  }

  /// Computes some of a group's filters for the output rows from `row` on, and writes them to `out`.
  void multiply(const KernelArgs& args, const GemmRows& windows, HalfRows halves, std::int64_t row, Rows out,
                std::int64_t group, std::int64_t first_filter, std::int64_t end_filter) const {
    const Extent block{windows.count, end_filter - first_filter};
    const std::int64_t column = group * filters_ + first_filter;
    const Store store = epilogue_.store(args, row, out).from(0, column);
    half_.multiply(windows, halves,
                   packed_.data<float>() + group * packed_.shape()[1] + first_filter * windows.depth(),
                   block.width, store);
    epilogue_.finish(args, row, column, store.out, block);
  }

  void copy_band(const LineJob& job, std::int64_t lines, std::int64_t group) const {
    const std::int64_t top = job.line / g_.y.output * g_.y.input;
    const std::int64_t first_line = g_.y.source(job.line % g_.y.output);
    for (std::int64_t i = 0; i < lines; ++i) {
      // A stride may step over whole lines.
      if (g_.y.kernel == 1 && i % g_.y.stride != 0) continue;
      copy_line(job.input, top, first_line + i, group, {-g_.x.pad, g_.x.span(g_.x.output)},
                job.scratch + i * line_size_);
    }
  }

  /// Copies a group's channels of some columns of line `y`, in the image that starts at line `top`. What lies
  /// outside the image is padding.
  void copy_line(const Lines& input, std::int64_t top, std::int64_t y, std::int64_t group,
                 WindowAxis::Taps columns, float* to) const {
    const std::int64_t first = std::max<std::int64_t>(columns.first, 0);
    const std::int64_t inside = std::min(columns.first + columns.count, g_.x.input) - first;
    if (y < 0 || y >= g_.y.input || inside <= 0) return fill(to, columns.count * channels_, 0.0F);
    float* const pixels = std::fill_n(to, (first - columns.first) * channels_, 0.0F);
    copy_pixels(input[top + y].from(first, group * channels_), inside, pixels);
    std::fill(pixels + inside * channels_, to + columns.count * channels_, 0.0F);
  }

  void copy_pixels(ConstRows from, std::int64_t count, float* to) const {
    const std::int64_t adjacent = from.pitch == channels_ ? count : 1;
    for (std::int64_t x = 0; x < count; x += adjacent)
      std::copy_n(from.row(x), adjacent * channels_, to + x * channels_);
  }

  /// The channels and filters per group.
  std::int64_t channels_;
  std::int64_t filters_;
  Epilogue epilogue_;
  Tensor packed_;
  HalfWeights half_;
  std::int64_t band_lines_ = 1;
  /// Sizes and offsets within the band, in floats. A run here is a contiguous part of a window, as in
  /// GemmRows.
  std::int64_t band_size_ = 0;
  std::int64_t line_size_ = 0;
  std::int64_t run_length_ = 0;
  std::vector<std::int64_t> runs_;
  /// Where each output pixel's window starts.
  std::vector<std::int64_t> windows_;
  std::vector<std::int64_t> strip_runs_;
};

}  // namespace

Layer make_direct_convolution(const Node& node, const Geometry& geometry, WeightCache& weights,
                              ComputePrecision precision) {
  return std::make_unique<DirectConvolution>(node, geometry, weights, precision);
}

}  // namespace ocellus::cpu
