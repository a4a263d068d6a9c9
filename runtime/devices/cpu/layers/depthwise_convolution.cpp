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
    const auto** lines = reinterpret_cast<const float**>(job.scratch);
    const WindowAxis::Taps taps = window_lines(job, lines);
    const std::int64_t pixel = job.line * g_.x.output;
    depthwise(
        {.lines = {lines, static_cast<std::size_t>(taps.count)},
         .pitch = job.input.pixels.pitch,
         .weights = packed_.data<float>() + std::min(taps.first, g_.y.kernel) * g_.x.kernel * g_.channels,
         .channels = g_.channels,
         .input_width = g_.x.input,
         .output_width = g_.x.output,
         .kernel_width = g_.x.kernel,
         .stride = g_.x.stride,
         .dilation = g_.x.dilation,
         .pad = g_.x.pad},
        epilogue_.store(job.args, pixel, job.out));
    epilogue_.finish(job.args, pixel, 0, job.out, {g_.x.output, g_.channels});
  }

 private:
  Epilogue epilogue_;
  Tensor packed_;
};

}  // namespace

Layer make_depthwise_convolution(const Node& node, const Geometry& geometry, WeightCache& weights) {
  return std::make_unique<DepthwiseConvolution>(node, geometry, weights);
}

}  // namespace ocellus::cpu
