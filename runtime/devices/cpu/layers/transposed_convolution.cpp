// Transposed convolution. Output lines are computed one at a time, so threads never write the same pixel.
// Each tap that contributes to the line multiplies one input line, and adds the result to every stride-th
// pixel.
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

class TransposedConvolution final : public Kernel, public MaskedLayer {
 public:
  TransposedConvolution(const Node& node, const Geometry& geometry, WeightCache& cache)
      : g_(geometry),
        channels_(g_.channels / g_.groups),
        filters_(g_.filters / g_.groups),
        depthwise_(channels_ == 1 && filters_ == 1),
        epilogue_(node, false) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, packed_key("transposed " + std::to_string(g_.groups)),
                        [&] { return pack(weights); });
    const double flops =
        2.0 * static_cast<double>(g_.batch * g_.y.input * g_.x.input) * static_cast<double>(weights.size());
    traits_ = {"transposed", true, depthwise_ ? scratch_for(g_.x.input * g_.channels) : 0, flops, {}, {1}};
  }

  void run(const KernelArgs& args) const override {
    split_across_threads(*this, args, threads_for(args, cycles_for(traits_.flops)), g_.batch * g_.y.output,
                         [&](WorkRange range) {
                           for (std::int64_t line = range.begin; line < range.end; ++line)
                             compute(args, {line, 0, g_.x.output}, line * g_.x.output, range.scratch);
                         });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    for (const PixelRun& run : runs) compute(args, {run.y, run.x, run.length}, run.row, scratch_of(args));
  }

 private:
  /// Adjacent pixels of an output line.
  struct Segment {
    std::int64_t line = 0;
    std::int64_t x = 0;
    std::int64_t length = 0;
  };

  /// Writes the pixels to the output's rows from `row` on.
  void compute(const KernelArgs& args, const Segment& pixels, std::int64_t row, float* scratch) const {
    const Rows out = rows_of(args.outputs[0]).from(row);
    for (std::int64_t x = 0; x < pixels.length; ++x) std::fill_n(out.row(x), g_.filters, 0.0F);
    for (std::int64_t tap = 0; tap < g_.taps(); ++tap)
      add_tap(rows_of(args.inputs[0]), pixels, tap, out, scratch);
    epilogue_.finish(args, row, 0, out, {pixels.length, g_.filters});
  }

  /// Repacks [channels, filters per group, taps] so that each tap has the panels of every group or, for a
  /// depthwise convolution, one row of channels.
  Tensor pack(const Tensor& weights) const {
    const std::int64_t taps = g_.taps();
    const std::int64_t block = depthwise_ ? 1 : channels_ * vector_shape().padded(filters_);
    Tensor packed(ElementType::f32, {taps, g_.groups, block});
    for (std::int64_t i = 0; i < taps * g_.groups; ++i) {
      const float* from = weights.data<float>() + i % g_.groups * channels_ * filters_ * taps + i / g_.groups;
      if (depthwise_) {
        packed.data<float>()[i] = *from;
      } else {
        pack_panels({from, channels_, filters_, filters_ * taps, taps}, packed.data<float>() + i * block);
      }
    }
    return packed;
  }

  void add_tap(ConstRows input, const Segment& pixels, std::int64_t tap, Rows out, float* scratch) const {
    const std::int64_t line = pixels.line;
    const std::int64_t reach = line % g_.y.output - g_.y.source(0, tap / g_.x.kernel);
    if (reach < 0 || reach % g_.y.stride != 0 || reach / g_.y.stride >= g_.y.input) return;
    const std::int64_t offset = g_.x.source(0, tap % g_.x.kernel) - pixels.x;
    const std::int64_t first = offset < 0 ? divide_up(-offset, g_.x.stride) : 0;
    const std::int64_t count = std::min(g_.x.input, divide_up(pixels.length - offset, g_.x.stride)) - first;
    if (count <= 0) return;

    const ConstRows from =
        input.from((line / g_.y.output * g_.y.input + reach / g_.y.stride) * g_.x.input + first);
    const Rows to{out.row(first * g_.x.stride + offset), out.pitch * g_.x.stride};
    const std::int64_t block = packed_.shape()[2];
    const float* weights = packed_.data<float>() + tap * g_.groups * block;
    if (depthwise_) {
      const Rows products{scratch, g_.channels};
      apply(Arithmetic::multiply, {from}, {{weights, 0}}, products, {count, g_.channels});
      apply(Arithmetic::add, {to}, {products}, to, {count, g_.channels});
      return;
    }
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      const Rows sums = to.from(0, group * filters_);
      gemm({from.from(0, group * channels_), count, channels_}, weights + group * block, filters_,
           {.out = sums, .residual = sums});
    }
  }

  Geometry g_;
  /// The channels and filters per group.
  std::int64_t channels_;
  std::int64_t filters_;
  bool depthwise_;
  Epilogue epilogue_;
  Tensor packed_;
};

}  // namespace

Layer make_transposed_convolution(const Node& node, const Geometry& geometry, WeightCache& weights) {
  return std::make_unique<TransposedConvolution>(node, geometry, weights);
}

}  // namespace ocellus::cpu
