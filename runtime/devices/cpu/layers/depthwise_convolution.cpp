#include "runtime/devices/cpu/kernels/depthwise.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

class DepthwiseConvolution final : public Kernel {
 public:
  DepthwiseConvolution(const Node& node, const Geometry& geometry, WeightCache& cache)
      : g_(geometry), epilogue_(node) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, "depthwise", [&] {
      Tensor by_tap(ElementType::f32, {g_.taps(), g_.channels});
      transpose({weights.data<float>(), g_.taps()}, {by_tap.data<float>(), g_.channels},
                {g_.channels, g_.taps()});
      return by_tap;
    });
    traits_ = {"depthwise", true, 0, g_.convolution_flops(), {}, {1}};
  }

  void run(const KernelArgs& args) const override {
    const ConstRows input = rows_of(args.inputs[0]);
    const Store store = epilogue_.store(args);
    const float* weights = packed_.data<float>();
    share_out(*this, args, threads_for(args, 2 * cycles_for(traits_.flops)), g_.batch * g_.y.output,
              [&](Share share) {
                for (std::int64_t line = share.begin; line < share.end; ++line) {
                  const std::int64_t y = line % g_.y.output;
                  const Slide::Taps taps = g_.y.taps_inside(y);
                  const std::int64_t first = taps.count > 0 ? taps.first : 0;
                  const std::int64_t source =
                      line / g_.y.output * g_.y.input + (taps.count > 0 ? g_.y.source(y, first) : 0);
                  depthwise({.first_line = input.from(source * g_.x.input),
                             .line_step = g_.y.dilation * g_.x.input * input.pitch,
                             .lines = taps.count,
                             .weights = weights + first * g_.x.kernel * g_.channels,
                             .channels = g_.channels,
                             .input_width = g_.x.input,
                             .output_width = g_.x.output,
                             .kernel_width = g_.x.kernel,
                             .stride = g_.x.stride,
                             .dilation = g_.x.dilation,
                             .pad = g_.x.pad},
                            store.from(line * g_.x.output));
                  epilogue_.finish(args, line * g_.x.output, 0, {g_.x.output, g_.channels});
                }
              });
  }

 private:
  Geometry g_;
  Epilogue epilogue_;
  Tensor packed_;
};

}  // namespace

Layer make_depthwise_convolution(const Node& node, const Geometry& geometry, WeightCache& weights) {
  return std::make_unique<DepthwiseConvolution>(node, geometry, weights);
}

}  // namespace ocellus::cpu
