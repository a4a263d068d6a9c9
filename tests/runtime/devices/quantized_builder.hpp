// Builds quantised layers whose steps are powers of two. Every sum is then exact in f32, so no value can
// round to the other side of a level, and integer kernels must give exactly the reference's results.
#pragma once

#include <cmath>
#include <random>

#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::test {

inline bool has_integer_layers() { return cpu::dot_products().pairs || cpu::dot_products().quads; }

class QuantizedBuilder {
 public:
  static constexpr float step = 0x1p-5F;

  static Port fake_quantize(const Port& x, float zero, float size = step) {
    const Port low = constant(Tensor::scalar(-zero * size));
    const Port high = constant(Tensor::scalar((255 - zero) * size));
    return make_node(op::FakeQuantize{256}, {x, low, high, low, high});
  }

  /// With a step and a zero point for each channel, as NNCF has before a depthwise layer.
  Port by_channel(const Port& x) {
    const Shape shape{1, x.shape()[1].size(), 1, 1};
    std::vector<float> lows;
    std::vector<float> highs;
    for (std::int64_t c = 0; c < shape[1]; ++c) {
      const float size = std::ldexp(step, -between(0, 1));
      lows.push_back(static_cast<float>(-2 * between(0, 100)) * size);
      highs.push_back(lows.back() + 255 * size);
    }
    const Port low = constant(Tensor::of(shape, lows));
    const Port high = constant(Tensor::of(shape, highs));
    return make_node(op::FakeQuantize{256}, {x, low, high, low, high});
  }

  /// Weights whose results are about as large as their inputs, with a step for each filter.
  Port weights(const Shape& shape) {
    const std::int64_t depth = element_count(shape) / shape[0];
    std::vector<std::int8_t> levels(static_cast<std::size_t>(element_count(shape)));
    for (std::int8_t& level : levels) level = static_cast<std::int8_t>(between(-128, 127));
    Shape by_filter(shape.size(), 1);
    by_filter[0] = shape[0];
    std::vector<float> steps(static_cast<std::size_t>(shape[0]));
    for (float& size : steps)
      size = std::ldexp(1.0F, -between(6, 7) - std::ilogb(static_cast<float>(depth)) / 2);
    return make_node(op::Dequantize{},
                     {constant(Tensor::of(shape, levels)), constant(Tensor::of(by_filter, steps)),
                      constant(Tensor::scalar<std::int8_t>(0))});
  }

  Port convolve(const Port& x, std::int64_t filters, const op::Window& window, std::int64_t groups = 1) {
    std::vector<float> biases(static_cast<std::size_t>(filters));
    for (float& bias : biases) bias = static_cast<float>(between(-64, 64)) / 128;
    return make_node(op::Convolution{window, groups},
                     {x, weights({filters, x.shape()[1].size() / groups, window.kernel[0], window.kernel[1]}),
                      constant(Tensor::of({filters}, biases))});
  }

  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

 private:
  std::mt19937 random_{11};
};

}  // namespace ocellus::test
