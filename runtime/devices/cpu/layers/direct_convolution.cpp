// Computes any convolution as a GEMM, on one band of input lines at a time.
#include "runtime/devices/cpu/half/half_weights.hpp"
#include "runtime/devices/cpu/layers/band.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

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
        epilogue_(node),
        band_(g_, channels_, line_padding),
        band_size_(band_.size() + line_padding),
        run_length_(BandLayout::run_taps(g_) * channels_) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, packed_key("direct " + std::to_string(g_.groups)),
                        [&] { return pack(weights, g_); });
    const std::int64_t inputs = channels_ * g_.x.stride * (g_.y.kernel == 1 ? 1 : g_.y.stride);
    half_ = {precision, packed_, {g_.taps() * channels_, filters_, inputs}, cache};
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
    return scratch_for(band_.strip_size() + half_.scratch_floats(band_.strip_size()));
  }

 private:
  void convolve_runs(const KernelArgs& args, PixelRuns runs, std::int64_t group) const {
    const Lines input = Lines::of(args.inputs[0], g_.x.input);
    const Rows strip{scratch_of(args), band_.strip_line_size()};
    band_.for_each_strip(
        runs,
        [&](std::int64_t y, WindowAxis::Taps columns, std::int64_t offset) {
          copy_line(input, 0, y, group, columns, strip.data + offset);
        },
        [&](std::int64_t row, std::span<const std::int64_t> windows, std::int64_t used) {
          const HalfRows halves =
              half_.narrow(strip, {g_.y.kernel, used}, strip.row(g_.y.kernel), strip.pitch);
          multiply(args, {{strip.data}, std::ssize(windows), run_length_, band_.strip_runs(), windows.data()},
                   halves, row, rows_of(args.outputs[0]).from(row), group, 0, filters_);
        });
  }

  void convolve(const KernelArgs& args, WorkRange lines, std::int64_t first_filter,
                std::int64_t end_filter) const {
    const Lines input = Lines::of(args.inputs[0], g_.x.input);
    const Lines output = Lines::of(args.outputs[0], g_.x.output);
    for (std::int64_t line = lines.begin, count = 0; line < lines.end; line += count) {
      count = band_.lines_from(line, lines.end);
      convolve_band({args, input, line, output[line], lines.scratch}, count, first_filter, end_filter);
    }
  }

  void convolve_band(const LineJob& job, std::int64_t lines, std::int64_t first_filter,
                     std::int64_t end_filter) const {
    const std::int64_t pixels = lines * g_.x.output;
    const GemmRows windows =
        g_.is_pointwise() ? GemmRows{{job.scratch, channels_}, pixels, channels_}
                          : GemmRows{{job.scratch}, pixels, run_length_, band_.runs(), band_.windows()};
    const std::int64_t top = job.line / g_.y.output * g_.y.input;
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      band_.fill_band(job.line, lines, [&](std::int64_t y, WindowAxis::Taps columns, std::int64_t offset) {
        copy_line(job.input, top, y, group, columns, job.scratch + offset);
      });
      multiply(job.args, windows, {narrow_band(job.scratch, lines), windows.rows.pitch},
               job.line * g_.x.output, job.out, group, first_filter, end_filter);
    }
  }

  /// Returns the band for this many output lines as f16, or null if it has to stay f32.
  const Half* narrow_band(float* band, std::int64_t lines) const {
    // The lines that a stride steps over were not copied.
    const std::int64_t pitch = (g_.y.kernel == 1 ? g_.y.stride : 1) * band_.line_size();
    const Extent copied{g_.y.kernel == 1 ? lines : g_.y.span(lines), band_.line_size()};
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
  BandLayout band_;
  /// These are in floats.
  std::int64_t band_size_;
  std::int64_t run_length_;
};

}  // namespace

Layer make_direct_convolution(const Node& node, const Geometry& geometry, WeightCache& weights,
                              ComputePrecision precision) {
  return std::make_unique<DirectConvolution>(node, geometry, weights, precision);
}

}  // namespace ocellus::cpu
