#include "runtime/devices/cpu/kernels/depthwise.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"

namespace ocellus::cpu {
namespace {

class DepthwiseConvolution final : public LineLayer {
 public:
  DepthwiseConvolution(const Node& node, const Geometry& geometry, WeightCache& cache)
      : LineLayer(geometry), epilogue_(node) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, "depthwise", [&] {
      Tensor by_tap(ElementType::f32, {g_.taps(), g_.channels});
      transpose({weights.data<float>(), g_.taps()}, {by_tap.data<float>(), g_.channels},
                {g_.channels, g_.taps()});
      return by_tap;
    });
    traits_ = {"depthwise", true, scratch_for(2 * g_.y.kernel), g_.convolution_flops(), {}, {1}};
  }

  void compute_line(const LineJob& job) const override {
    const std::int64_t pixel = job.line * g_.x.output;
    convolve(job, 0, g_.x.output, epilogue_.store(job.args, pixel, job.out));
    epilogue_.finish(job.args, pixel, 0, job.out, {g_.x.output, g_.channels});
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    // Apply the rest of the epilogue once this many results are waiting, while they are still in the cache.
    constexpr std::int64_t cached_elements = 2048;
    const Store store = epilogue_.store(args);
    std::int64_t finished = 0;
    for (const PixelRun& run : runs) {
      convolve(job_for(args, run), run.x, run.length, store.from(run.row));
      const std::int64_t waiting = run.row + run.length - finished;
      if (waiting * g_.channels < cached_elements && &run != &runs.back()) continue;
      epilogue_.finish(args, finished, 0, store.out.from(finished), {waiting, g_.channels});
      finished += waiting;
    }
  }

 private:
  void convolve(const LineJob& job, std::int64_t first, std::int64_t count, const Store& store) const {
    const auto** lines = reinterpret_cast<const float**>(job.scratch);
    const WindowAxis::Taps taps = window_lines(job, lines);
    DepthwiseRow row{
        .lines = {lines, static_cast<std::size_t>(taps.count)},
        .pitch = job.input.pixels.pitch,
        .weights = packed_.data<float>() + std::min(taps.first, g_.y.kernel) * g_.x.kernel * g_.channels,
        .channels = g_.channels,
        .input_width = g_.x.input,
        .output_width = count,
        .kernel_width = g_.x.kernel,
        .stride = g_.x.stride,
        .dilation = g_.x.dilation,
        .pad = -g_.x.source(first)};
    if (row.dilation == 1 || row.stride > 1) return depthwise(row, store);
    convolve_dilated(row, lines, store);
  }

  /// With dilation d, every d-th output pixel is a plain convolution of every d-th input pixel. `lines` is
  /// the storage of `row.lines`.
  static void convolve_dilated(const DepthwiseRow& row, const float** lines, const Store& store) {
    const std::int64_t d = row.dilation;
    DepthwiseRow plain = row;
    plain.pitch *= d;
    plain.dilation = 1;
    for (std::int64_t x = 0, previous = 0; x < std::min(d, row.output_width); ++x) {
      const std::int64_t column = ((x - row.pad) % d + d) % d;
      for (const float*& line : std::span(lines, row.lines.size())) line += (column - previous) * row.pitch;
      previous = column;
      plain.input_width = divide_up(row.input_width - column, d);
      plain.output_width = divide_up(row.output_width - x, d);
      plain.pad = (column - x + row.pad) / d;
      Store spaced = store.from(x);
      spaced.out.pitch *= d;
      spaced.residual.pitch *= d;
      depthwise(plain, spaced);
    }
  }

  Epilogue epilogue_;
  Tensor packed_;
};

}  // namespace

Layer make_depthwise_convolution(const Node& node, const Geometry& geometry, WeightCache& weights) {
  return std::make_unique<DepthwiseConvolution>(node, geometry, weights);
}

}  // namespace ocellus::cpu
