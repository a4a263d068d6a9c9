// Compares each tuned kernel with the reference implementation, on awkward sizes, for every instruction set
// that the processor supports. The run for the first instruction set also tests the GPU on the same cases.

#include <algorithm>
#include <cmath>
#include <random>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/ops.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/resize.hpp"
#include "tests/runtime/devices/every_target.hpp"
#include "tests/runtime/devices/gpu.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using op::BinaryKind;
using op::UnaryKind;

class CpuKernels : public EveryTarget {
 protected:
  Port input(const Shape& shape, float low = -1, float high = 1) {
    parameters_.push_back(parameter(ElementType::f32, shape));
    values_.push_back(random_tensor(shape, seed_++, low, high));
    return parameters_.back();
  }

  Port weights(const Shape& shape, float limit = 0.3F) {
    return constant(random_tensor(shape, seed_++, -limit, limit));
  }

  Port convolve(const Port& x, std::int64_t filters, std::int64_t size, std::int64_t stride = 1,
                std::int64_t groups = 1) {
    const op::Window window{
        .strides = {stride, stride}, .pads_begin = {size / 2, size / 2}, .pads_end = {size / 2, size / 2}};
    return make_node(op::Convolution{window, groups},
                     {x, weights({filters, x.shape()[1].size() / groups, size, size}), weights({filters})});
  }

  std::int64_t pick(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Runs on one thread and on two, twice each so that stale memory shows, and counts the kernels used.
  std::map<std::string, int> compare(const Ports& outputs, double tolerance = 1e-4) {
    const Model model(outputs, std::exchange(parameters_, {}));
    const std::vector<Tensor> inputs = std::exchange(values_, {});
    const std::vector<Tensor> expected = evaluate(model, inputs);
    if (is_first_target() && has_gpu()) {
      EXPECT_TRUE(gpu_matches(model, inputs, expected, tolerance));
    }
    std::map<std::string, int> kernels;
    for (const int threads : {1, 2}) {
      InferRequest request =
          Core().compile_model(model, "CPU", {.threads = threads, .profile = true}).create_infer_request();
      request.infer(inputs);
      const std::vector<Tensor> results = request.infer(inputs);
      for (std::size_t i = 0; i < results.size(); ++i) {
        const Node& node = *outputs[i].node();
        EXPECT_TRUE(close_to(results[i], expected[i], tolerance))
            << to_string(node) << " " << to_string(node.op());
      }
      kernels.clear();
      for (const ProfileEntry& step : request.profile()) {
        EXPECT_NE(step.kernel, "reference") << step.op;
        ++kernels[step.kernel];
      }
    }
    return kernels;
  }

 private:
  Nodes parameters_;
  std::vector<Tensor> values_;
  unsigned seed_ = 1;
  std::mt19937 random_{7};
};

TEST_P(CpuKernels, ConvolutionsOfAnyGeometry) {
  for (int round = 0; round < 80; ++round) {
    const std::int64_t groups = pick({1, 1, 2, 3, 19});
    const bool depthwise = groups > 2 && pick({0, 1, 1}) == 1;
    const std::int64_t channels = depthwise ? 1 : pick({1, 3, 5});
    const Shape kernel{pick({1, 2, 3, 5}), pick({1, 3, 3, 5})};
    const op::Window window{.strides = {pick({1, 2, 3}), pick({1, 1, 2})},
                            .dilations = {pick({1, 2}), pick({1, 1, 1, 2})},
                            .pads_begin = {pick({0, 1, 3}), pick({0, 1, 1, 2})},
                            .pads_end = {pick({0, 1, 3}), pick({0, 1, 1, 2})}};
    const std::int64_t filters = groups * (depthwise ? 1 : pick({1, 7, 17}));
    const Port x = input({pick({1, 2}), groups * channels, pick({9, 12}), pick({9, 15, 16, 23})});
    compare({make_node(op::Convolution{window, groups},
                       {x, weights({filters, channels, kernel[0], kernel[1]}), weights({filters})})});
  }
}

TEST_P(CpuKernels, DepthwiseForEveryRemainderOfPixels) {
  for (std::int64_t width = 3; width <= 34; ++width) {
    const std::int64_t channels = pick({3, 16, 21});
    const Port x = input({1, channels, 4, width});
    const op::Window uneven{.strides = {2, 2}, .pads_begin = {1, 1}, .pads_end = {2, 2}};
    compare({relu(convolve(x, channels, 3, 1, channels) + x), convolve(x, channels, 3, 2, channels),
             convolve(x, channels, 5, 1, channels), convolve(x, channels, 5, 2, channels),
             make_node(op::Convolution{uneven, channels}, {x, weights({channels, 1, 5, 5})})});
  }
}

TEST_P(CpuKernels, DilatedDepthwise) {
  for (const std::int64_t d : {2, 3, 6}) {
    for (const std::int64_t width : {1, 5, 16, 29}) {
      const Port x = input({1, 17, 5, width});
      const auto dilated = [&](std::int64_t size, std::int64_t left) {
        const op::Window window{.dilations = {d, d},
                                .pads_begin = {size / 2 * d, left},
                                .pads_end = {size / 2 * d, (size - 1) * d - left}};
        return make_node(op::Convolution{window, 17}, {x, weights({17, 1, size, size})});
      };
      compare({relu(dilated(3, d) + x), clamp(dilated(3, 1), 0, 0.5F), dilated(5, 2 * d)});
    }
  }
}

TEST_P(CpuKernels, ShallowPointwiseForEveryRemainderOfRows) {
  for (std::int64_t rows = 24; rows < 32; ++rows) {
    const Port x = input({1, 36, 1, rows});
    compare({relu(convolve(x, 136, 1) + input({1, 136, 1, rows})), convolve(x, 24, 1), convolve(x, 83, 1)});
  }
}

TEST_P(CpuKernels, PointwiseForEveryRemainderOfRowsAndColumns) {
  for (std::int64_t rows = 1; rows <= 14; ++rows) {
    EXPECT_EQ(compare({convolve(input({1, pick({1, 2, 7, 32}), 1, rows}), 5 * rows, 1)})["gemm"], 1);
  }
  compare({relu(convolve(input({1, 8, 5, 17}), 64, 1) + input({1, 64, 5, 17}))});
  for (const std::int64_t filters : {4, 8, 16, 32})
    compare({relu(convolve(input({1, 12, 3, 11}), filters, 1))});
  compare({convolve(input({1, 70, 3, 3}), 300, 1), convolve(input({2, 33, 31, 29}), 41, 1)});
}

TEST_P(CpuKernels, NarrowConvolutionsOfOneTensorShareAGemm) {
  const Port x = relu(convolve(input({2, 3, 7, 9}), 33, 3, 2));
  const Port middle = convolve(x, 2, 1);
  auto kernels =
      compare({sigmoid(convolve(x, 1, 1)), middle, convolve(middle, 2, 3, 1, 2), relu(convolve(x, 1, 1))});
  EXPECT_EQ(kernels["gemm"], cpu::vector_shape().lanes >= 4 ? 1 : 3);

  const Port y = input({1, 32, 6, 5});
  compare({convolve(y, 1, 3), convolve(y, 2, 3), convolve(y, 1, 3, 2), convolve(y, 1, 1),
           make_node(op::Convolution{}, {y, weights({1, 32, 1, 1})}),
           make_node(op::Convolution{}, {y, weights({2, 32, 1, 1})}),
           make_node(op::Convolution{}, {y, weights({1, 32, 2, 1})}), convolve(y, 7, 1), convolve(y, 7, 1),
           convolve(y, 3, 1)});
}

TEST_P(CpuKernels, Winograd) {
  EXPECT_EQ(compare({convolve(input({2, 35, 30, 27}), 37, 3)}, 3e-4)["winograd 4x4"], 1);
  // The input is long enough to repay the larger Winograd weights, at any vector width.
  EXPECT_EQ(compare({convolve(input({1, 67, 2, 81}), 45, 3)})["winograd 2x2"], 1);
  const Port x = input({1, 64, 13, 14});
  compare({make_node(op::Convolution{}, {x, weights({270, 64, 3, 3}, 0.1F)}), relu(convolve(x, 64, 3) + x)},
          3e-4);
}

TEST_P(CpuKernels, OneDimensionalConvolutionAndPooling) {
  const Port x = make_node(op::Convolution{{.strides = {3}, .pads_begin = {2}, .pads_end = {1}}},
                           {input({2, 3, 50}), weights({11, 3, 8})});
  compare({make_node(op::MaxPool{{.kernel = {3}, .strides = {2}}}, {relu(x)})});
}

TEST_P(CpuKernels, TransposedConvolutions) {
  for (int round = 0; round < 25; ++round) {
    const std::int64_t groups = pick({1, 2, 9});
    const std::int64_t channels = groups == 9 ? 1 : 5;
    const std::int64_t filters = groups == 9 ? 1 : pick({1, 11});
    const op::TransposedConvolution op{{.strides = {2, pick({1, 2, 3})},
                                        .dilations = {pick({1, 2}), 1},
                                        .pads_begin = {pick({0, 1}), 1},
                                        .pads_end = {0, pick({0, 1})}},
                                       groups,
                                       {pick({0, 1}), 0}};
    const Port x = input({2, groups * channels, 5, 7});
    compare({relu(make_node(op, {x, weights({groups * channels, filters, pick({2, 3}), pick({2, 4})}),
                                 weights({groups * filters})}))});
  }
}

TEST_P(CpuKernels, EpiloguesAreFused) {
  for (const auto& [size, groups] : {std::pair{1, 1}, {3, 1}, {3, 21}, {5, 1}}) {
    const Port x = input({2, 21, 9, 17});
    const Port gate = convolve(x, 21, size, 1, groups) * weights({21, 1, 1}) + weights({1, 21, 1, 1});
    const Port first = gate * sigmoid(gate) + x;
    const Port second = binary(BinaryKind::prelu, clamp(first + convolve(first, 21, size, 1, groups), -1, 2),
                               weights({21, 1, 1}));
    EXPECT_EQ(compare({second / 3})["elementwise"], 0);
  }
}

TEST_P(CpuKernels, Pooling) {
  for (int round = 0; round < 40; ++round) {
    const op::Window window{.kernel = {pick({2, 3, 5}), pick({2, 3, 9})},
                            .strides = {pick({1, 2}), pick({1, 2, 3})},
                            .dilations = {pick({1, 2}), 1},
                            .pads_begin = {pick({0, 1}), pick({0, 1})},
                            .pads_end = {pick({0, 1}), pick({0, 1})},
                            .ceil = pick({0, 1}) == 1};
    const Port x = input({2, pick({1, 5, 16, 43}), pick({9, 12}), pick({9, 14})});
    compare({make_node(op::MaxPool{window}, {x}), make_node(op::AvgPool{window, true}, {x}),
             make_node(op::AvgPool{window, false}, {x})});
  }
}

TEST_P(CpuKernels, TwoByTwoMaxPooling) {
  const Port x = input({2, 19, 7, 9});
  compare({make_node(op::MaxPool{{.kernel = {2, 2}, .strides = {2, 2}}}, {x}),
           make_node(op::MaxPool{{.kernel = {2, 2}, .dilations = {2, 3}, .pads_begin = {1, 0}}}, {x})});
}

TEST_P(CpuKernels, ResizeInBothLayouts) {
  using Resize = op::Resize;
  for (const auto mode :
       {Resize::Mode::nearest, Resize::Mode::linear, Resize::Mode::cubic, Resize::Mode::area}) {
    for (const Shape& size : {Shape{14, 18}, Shape{3, 11}, Shape{7, 4}, Shape{9, 5}, Shape{23, 31}}) {
      const Port x = input({2, 3, 7, 9});
      const auto resize = [&](const Port& from) {
        return make_node(Resize{mode, {2, 3}}, {from, integers(size)});
      };
      compare({resize(x), resize(convolve(x, 13, 1))});
    }
  }
}

TEST_P(CpuKernels, Activations) {
  using enum UnaryKind;
  for (const UnaryKind kind : {relu, leaky_relu, clamp, elu, sigmoid, hard_sigmoid, swish, hard_swish, tanh,
                               mish, gelu, gelu_tanh, erf, exp, abs, negate, round}) {
    compare({unary(kind, input({3, 37}, -6, 6), 0.2F, 0.7F), unary(kind, input({101}, -200, 80), 0.2F, 0.7F),
             unary(kind, input({}), 0.2F, 0.7F)},
            1e-5);
  }
  compare({unary(sqrt, input({19}, 0, 9))});
}

TEST_P(CpuKernels, DecomposedActivationsAreFused) {
  const Port x = input({40}, -5, 5);
  const Port hard_swish = x * clamp(x + 3, 0, 6) / 6;
  const Port gelu = x * (unary(UnaryKind::erf, x / 1.41421356) + 1) * 0.5;
  const Port mish = x * unary(UnaryKind::tanh, unary(UnaryKind::softplus, x));
  EXPECT_EQ(compare({hard_swish, gelu, mish, sigmoid(x) * x})["elementwise"], 4);
}

TEST_P(CpuKernels, Broadcasting) {
  using enum BinaryKind;
  const std::vector<std::pair<Shape, Shape>> shapes{{{}, {}},
                                                    {{2, 3, 17}, {2, 3, 17}},
                                                    {{2, 3, 17}, {17}},
                                                    {{3, 1}, {2, 1, 19}},
                                                    {{5, 4, 3}, {4, 1}},
                                                    {{}, {7, 2}},
                                                    {{2, 9, 1}, {1, 9, 1}},
                                                    {{2, 1, 3, 1, 9}, {4, 1, 5, 9}},
                                                    {{300, 400}, {300, 1}}};
  for (const BinaryKind kind : {add, subtract, multiply, divide, minimum, maximum}) {
    for (const auto& [left, right] : shapes) compare({binary(kind, input(left), input(right, 0.5F, 1))});
  }
}

TEST_P(CpuKernels, MatrixMultiplications) {
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      const Shape right = transpose_b ? Shape{35, 13} : Shape{13, 35};
      const Port left = input(transpose_a ? Shape{2, 1, 13, 29} : Shape{2, 1, 29, 13});
      const op::MatMul op{transpose_a, transpose_b};
      compare({relu(make_node(op, {left, weights(right)}) + weights({35})),
               make_node(op, {left, input({3, right[0], right[1]})}) * 0.5});
    }
  }
}

TEST_P(CpuKernels, SumsAndSoftmax) {
  for (const std::int64_t width : {1, 2, 16, 45, 2100}) {
    const Port x = input({3, 7, width}, -30, 30);
    compare({make_node(op::Softmax{-1}, {x}), make_node(op::Softmax{1}, {x}),
             reduce(op::ReduceKind::mean, x, {-1}, true), reduce(op::ReduceKind::sum, x, {0, 1}, false)});
  }
  const Port features = convolve(input({2, 3, 5, 6}), 43, 1);
  compare({features * sigmoid(convolve(reduce(op::ReduceKind::mean, features, {2, 3}, true), 43, 1))});
}

TEST_P(CpuKernels, TransposesSlicesAndBroadcasts) {
  Shape order{0, 1, 2, 3};
  do {
    compare({transpose(input({3, 5, 18, 7}), order)});
  } while (std::ranges::next_permutation(order).found);
  const Port x = input({4, 1, 6, 21});
  compare({slice(x, 3, 19, 2, -3), slice(x, 2, 1, 6, 2), slice(x, 0, 1, 3),
           make_node(op::Broadcast{}, {x, integers({2, 1, 5, 1, 1})})});
}

TEST_P(CpuKernels, ConcatAndSplitShareMemory) {
  for (const std::int64_t batch : {1, 2}) {
    const Ports parts = make_node(op::Split{1, 2}, {convolve(input({batch, 3, 9, 10}), 22, 3)})->outputs();
    const Port branch = convolve(parts[1], 11, 3, 1, 11) + parts[1];
    const Port pooled =
        make_node(op::MaxPool{{.kernel = {3, 3}, .auto_pad = op::AutoPad::same_upper}}, {branch});
    const Port joined =
        concat({parts[0], parts[1], concat({branch, pooled}, 1), branch, slice(pooled, 1, 2, 5)}, 1);
    const Port head = concat(
        {reshape(convolve(joined, 5, 1), {0, 5, -1}), reshape(convolve(joined, 5, 3, 2), {0, 5, -1})}, 2);
    compare({transpose(head, {0, 2, 1}), head, parts[0], joined, joined}, 3e-4);
  }
}

TEST_P(CpuKernels, LargeFeatureMapsGoThroughChains) {
  const Port stem = relu(convolve(input({2, 3, 231, 201}), 17, 3, 2));
  const Port block = convolve(sigmoid(convolve(convolve(stem, 21, 1), 21, 3, 1, 21)), 17, 1) + stem;
  const Port pooled = make_node(
      op::AvgPool{{.kernel = {3, 2}, .dilations = {2, 1}, .pads_begin = {2, 0}, .pads_end = {2, 1}}},
      {block});
  const Port skipping = convolve(convolve(convolve(stem, 18, 1), 18, 5, 1, 18), 7, 1, 2);
  EXPECT_EQ(compare({convolve(pooled, 17, 3, 2, 17), skipping})["chain"], 2);
}

TEST_P(CpuKernels, SpaceToDepthFoldsIntoItsConvolution) {
  const Port x = input({1, 3, 12, 18});
  const auto phase = [&](int row, int column) { return slice(slice(x, 2, row, 99, 2), 3, column, 99, 2); };
  EXPECT_EQ(
      compare({convolve(concat({phase(0, 0), phase(1, 0), phase(0, 1), phase(1, 1)}, 1), 10, 3)})["copy"], 0);
}

TEST_P(CpuKernels, RecurrentLayers) {
  using Recurrent = op::Recurrent;
  for (const auto& [cell, linear] : {std::pair{Recurrent::Cell::lstm, false},
                                     {Recurrent::Cell::gru, false},
                                     {Recurrent::Cell::gru, true}}) {
    const std::int64_t gates = (cell == Recurrent::Cell::lstm ? 4 : 3) * std::int64_t{11};
    Ports inputs{input({2, 5, 7}),        weights({2, gates, 7}), weights({2, gates, 11}),
                 weights({2, 2 * gates}), integers({5, 3}),       input({2, 2, 11})};
    if (cell == Recurrent::Cell::lstm) inputs.push_back(input({2, 2, 11}));
    compare(make_node(Recurrent{.cell = cell,
                                .direction = Recurrent::Direction::bidirectional,
                                .linear_before_reset = linear},
                      inputs)
                ->outputs());
  }
}

TEST_P(CpuKernels, QuantizationGrids) {
  const Port x = input({2, 5, 3, 11}, -3, 3);
  const Port scale = constant(Tensor::scalar(0x1p-6F));
  const Port zero = constant(Tensor::scalar<std::uint8_t>(101));
  const Port high = constant(floats({5, 1, 1}, {1, 2, 3, 4, 5}));
  const Port low = constant(Tensor::scalar(-1.0F));
  compare({make_node(op::Dequantize{}, {make_node(op::Quantize{}, {x, scale, zero}), scale, zero}),
           make_node(op::FakeQuantize{17}, {x, low, high, low, high})});
}

Port quantize_dequantize(const Port& x, float step, std::uint8_t zero_point) {
  const Port scale = constant(Tensor::scalar(step));
  const Port zero = constant(Tensor::scalar(zero_point));
  return make_node(op::Dequantize{}, {make_node(op::Quantize{}, {x, scale, zero}), scale, zero});
}

TEST_P(CpuKernels, QuantisedConvolutionsRunInIntegers) {
  for (const auto& [channels, filters] : {std::pair{16, 16}, {37, 53}, {300, 71}}) {
    const Port x =
        quantize_dequantize(transpose(input({2, 5, 9, channels}, -3, 3), {0, 3, 1, 2}), 0x1p-6F, 101);
    const auto quantised = [&, channels = channels, filters = filters](std::int64_t size,
                                                                       const op::Window& window) -> Port {
      return make_node(op::Convolution{window},
                       {x, quantize_dequantize(weights({filters, channels, size, size}), 0.002F, 130),
                        weights({filters})});
    };
    auto kernels = compare({unary(UnaryKind::leaky_relu, quantised(1, {}), 0.1F), convolve(x, filters, 1),
                            quantised(1, {.strides = {2, 2}}),
                            quantised(3, {.strides = {2, 2}, .pads_begin = {1, 1}, .pads_end = {1, 2}}),
                            quantised(2, {.dilations = {2, 3}, .pads_begin = {0, 2}, .pads_end = {1, 0}})},
                           3e-4);
    // These weights do not fit signed bytes, so they need pairs.
    EXPECT_EQ(kernels["int8 gemm"] + kernels["int8 direct"], cpu::dot_products().pairs ? 4 : 0);
  }
}

// Inputs and weights at both ends of the 8-bit range, which exposes saturation and sign errors.
TEST_P(CpuKernels, QuantisedConvolutionsAreExactAtTheEndsOfTheirLevels) {
  for (const int channels : {16, 17, 18, 19, 64}) {
    for (const auto& [input_zero, weight_zero] :
         {std::pair{0, 128}, {101, 128}, {255, 128}, {101, 127}, {3, 129}}) {
      const Port x = quantize_dequantize(transpose(input({1, 7, 9, channels}, -6, 6), {0, 3, 1, 2}), 0x1p-6F,
                                         input_zero);
      const auto quantised = [&, zero = weight_zero](std::int64_t filters, std::int64_t size,
                                                     const op::Window& window) -> Port {
        return make_node(
            op::Convolution{window},
            {x, quantize_dequantize(weights({filters, channels, size, size}, 3), 0x1p-6F, zero)});
      };
      auto kernels = compare(
          {quantised(16, 1, {}), quantised(32, 1, {}), quantised(67, 2, {.pads_begin = {1, 1}})}, 1e-6);
      const cpu::DotProducts products = cpu::dot_products();
      const bool fits = products.pairs || (products.quads && weight_zero == 128);
      EXPECT_EQ(kernels["int8 gemm"] + kernels["int8 direct"], fits ? 3 : 0);
    }
  }
}

// Steps that are powers of two make every sum exact, so that no value can round the other way.
TEST_P(CpuKernels, RequantizeIsFusedIntoTheStore) {
  for (const auto& [size, groups] : {std::pair{1, 1}, {2, 1}, {1, 3}, {3, 21}, {5, 21}}) {
    const Port x = quantize_dequantize(transpose(input({2, 6, 19, 21}, -2, 2), {0, 3, 1, 2}), 0x1p-4F, 128);
    const auto sums = [&, size = size, groups = groups]() -> Port {
      const op::Window window{.pads_begin = {size / 2, size / 2},
                              .pads_end = {(size - 1) / 2, (size - 1) / 2}};
      // Plain weights keep the layer in f32.
      const Port filters = weights({21, 21 / groups, size, size});
      for (float& weight : value_of(filters).values<float>()) weight = std::round(weight * 64) / 64;
      return make_node(op::Convolution{window, groups}, {x, filters});
    };
    const Port high = constant(Tensor::of(
        {21, 1, 1}, std::vector<float>{1, 2, 4, 1, 2, 4, 1, 2, 4, 1, 2, 4, 1, 2, 4, 1, 2, 4, 1, 2, 8}));
    const Port low = constant(Tensor::scalar(0.0F));
    auto kernels = compare({quantize_dequantize(sums(), 0x1p-7F, 90),
                            quantize_dequantize(clamp(sums() + x, 0, 0.8F), 0x1p-5F, 20),
                            quantize_dequantize(unary(UnaryKind::leaky_relu, sums(), 0.25F), 0x1p-5F, 20),
                            make_node(op::FakeQuantize{17}, {relu(sums()), low, high, low, high})},
                           1e-6);
    EXPECT_EQ(kernels["elementwise"], 1) << "only the input is requantised by a separate kernel";
  }
}

TEST(CpuEpilogues, EveryFusableOpHasAVectorLoop) {
  for (int kind = 0; kind <= static_cast<int>(UnaryKind::bitwise_not); ++kind) {
    const Op step = op::Unary{static_cast<UnaryKind>(kind)};
    EXPECT_EQ(lowering::is_fusable_elementwise(step), cpu::activation_of(step).has_value()) << step.name();
  }
  for (int kind = 0; kind <= static_cast<int>(BinaryKind::shift_right); ++kind) {
    const Op step = op::Binary{static_cast<BinaryKind>(kind)};
    EXPECT_EQ(lowering::is_fusable_elementwise(step), cpu::arithmetic_of(step).has_value()) << step.name();
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, CpuKernels, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
