// Compares the layers of statically quantised models with the reference implementation, for every instruction
// set.
#include <algorithm>
#include <map>

#include "ocellus/runtime/core.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/execution/deferred_images.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"
#include "tests/runtime/devices/every_target.hpp"
#include "tests/runtime/devices/quantized_builder.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

class IntegerLayers : public EveryTarget, protected QuantizedBuilder {
 protected:
  using Counts = std::map<std::string, int>;

  void SetUp() override {
    EveryTarget::SetUp();
    if (!has_integer_layers()) GTEST_SKIP() << "the processor is faster in f32";
  }

  Port input(const Tensor& values) {
    values_.push_back(values);
    return parameters_.emplace_back(parameter(values.type(), values.shape()));
  }
  /// Reaches beyond both ends of the usual grid.
  Port input(const Shape& shape) {
    const Tensor values = random_tensor(shape, seed_++, -5, 5);
    for (float& value : values.values<float>()) value = std::round(value * 256) / 256;
    return input(values);
  }

  template <class T = std::uint8_t>
  static Port quantize(const Port& x, int zero, float size = step) {
    return make_node(op::Quantize{}, {x, constant(Tensor::scalar(size)), constant(Tensor::scalar<T>(zero))});
  }
  template <class T = std::uint8_t>
  static Port dequantize(const Port& x, int zero, float size = step) {
    return make_node(op::Dequantize{},
                     {x, constant(Tensor::scalar(size)), constant(Tensor::scalar<T>(zero))});
  }
  template <class T = std::uint8_t>
  static Port qdq(const Port& x, int zero, float size = step) {
    return dequantize<T>(quantize<T>(x, zero, size), zero, size);
  }

  static op::Window same(std::int64_t size, std::int64_t stride = 1) {
    return {{size, size}, {stride, stride}, {1, 1}, {size / 2, size / 2}, {size / 2, size / 2}};
  }
  /// A last layer, so that the tensor before it is stored as bytes.
  Port head(const Port& x) { return convolve(x, 3, same(1)); }

  /// Runs on one thread and on two, twice each so that stale memory shows, and counts the kernels used.
  Counts compare(const Ports& outputs, double tolerance = 0) {
    const Model model(outputs, std::exchange(parameters_, {}));
    const std::vector<Tensor> inputs = std::exchange(values_, {});
    const std::vector<Tensor> expected = evaluate(model, inputs);
    Counts kernels;
    for (const int threads : {1, 2}) {
      InferRequest request =
          Core().compile_model(model, "CPU", {.threads = threads, .profile = true}).create_infer_request();
      request.infer(inputs);
      const std::vector<Tensor> results = request.infer(inputs);
      for (std::size_t i = 0; i < results.size(); ++i)
        EXPECT_TRUE(close_to(results[i], expected[i], tolerance)) << "output " << i;
      kernels.clear();
      for (const ProfileEntry& entry : request.profile()) ++kernels[entry.kernel];
    }
    return kernels;
  }

  /// As compare(), for a model in which no layer should compute in floats.
  Counts compare_in_bytes(const Ports& outputs, double tolerance = 0) {
    Counts kernels = compare(outputs, tolerance);
    for (const auto& [name, count] : kernels)
      EXPECT_TRUE(name.starts_with("int8") || name.ends_with("copy")) << name;
    return kernels;
  }

 private:
  Nodes parameters_;
  std::vector<Tensor> values_;
  unsigned seed_ = 1;
};

TEST_P(IntegerLayers, ConvolutionsOfAnyGeometry) {
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    const std::int64_t groups = std::array{1, 1, 2, 3, 19}[between(0, 4)];
    const bool depthwise = groups > 2 && between(0, 2) > 0;
    const op::Window window{.kernel = {between(1, 4), between(1, 5)},
                            .strides = {between(1, 3), between(1, 2)},
                            .dilations = {between(1, 2), between(2, 4) / 2},
                            .pads_begin = {between(0, 3), between(0, 2)},
                            .pads_end = {between(0, 3), between(0, 2)}};
    const Port x =
        input({between(1, 2), groups * (depthwise ? 1 : between(1, 5)), between(9, 12), between(9, 20)});
    const Port levels = depthwise ? by_channel(x) : qdq(x, between(0, 255));
    const std::int64_t filters = groups * (depthwise ? 1 : between(1, 18));
    compare_in_bytes({convolve(levels, filters, window, groups),
                      head(qdq(convolve(levels, filters, window, groups), between(0, 255)))});
  }
}

TEST_P(IntegerLayers, DepthwiseForEveryRemainderOfPixels) {
  for (int width = 3; width <= 30; ++width) {
    const std::int64_t channels = std::array{3, 16, 21}[width % 3];
    const Port x = by_channel(input({1, channels, 4, width}));
    Ports outputs;
    for (const op::Window& window : {same(3), same(3, 2), same(5), same(5, 2)})
      outputs.push_back(head(fake_quantize(clamp(convolve(x, channels, window, channels), 0, 3), 20)));
    outputs.push_back(head(qdq(convolve(x, channels, same(3), channels) + x, 77)));
    EXPECT_EQ(compare_in_bytes(outputs)["int8 depthwise"], 5);
  }
  const Port wide = by_channel(input({1, 130, 2, 45}));
  compare_in_bytes({head(qdq(convolve(wide, 130, same(3), 130) + wide, 128))});
}

TEST_P(IntegerLayers, WinogradGivesTheExactSums) {
  const Port x = qdq(input({2, 35, 22, 27}), 101);
  Counts kernels =
      compare_in_bytes({convolve(x, 69, same(3)), head(qdq(relu(convolve(x, 35, same(3)) + x), 3))});
  const Port line = qdq<std::int8_t>(input({1, 64, 2, 132}), -9);
  kernels.merge(compare_in_bytes(
      {convolve(line, 40, same(3)), convolve(qdq(input({1, 32, 18, 18}), 0), 32, {{3, 3}})}));
  if (cpu::dot_products().quads) return;  // Direct convolution is then usually faster.
  EXPECT_GT(kernels["int8 winograd 4x4"], 0);
  EXPECT_GT(kernels["int8 winograd 2x2"], 0);
}

TEST_P(IntegerLayers, WinogradWithAStrideGivesTheExactSums) {
  const op::Window padded_at_the_end{
      .kernel = {3, 3}, .strides = {2, 2}, .auto_pad = op::AutoPad::same_upper};
  const Port x = qdq(input({2, 67, 31, 40}), 101);
  // Its tiles fill several blocks, and a chain would take both it and the layer before it.
  const Port large = qdq(convolve(qdq(input({1, 2, 112, 112}), 128), 64, same(1)), 7);
  Counts kernels =
      compare_in_bytes({convolve(x, 69, same(3, 2)), head(qdq(relu(convolve(x, 64, padded_at_the_end)), 3)),
                        head(qdq(convolve(large, 64, same(3, 2)), 99))});
  if (cpu::dot_products().quads) return;
  EXPECT_EQ(kernels["int8 winograd 4x4 strided"], 3);
}

// The first sums are the largest that 4x4 tiles can hold, and the second need 2x2 tiles or none.
TEST_P(IntegerLayers, NothingSaturatesOrWrapsAtTheEndsOfTheLevels) {
  for (const std::int64_t channels : {114, 115}) {
    std::vector<std::int8_t> levels;
    for (int filter = 0; filter < 32; ++filter)
      levels.insert(levels.end(), channels * 9, filter % 2 == 0 ? -128 : 127);
    const Port filters = dequantize<std::int8_t>(constant(Tensor::of({32, channels, 3, 3}, levels)), 0, 1);
    const Port x = input(Tensor::of({1, channels, 16, 16}, std::vector<float>(channels * 256, 255)));
    // The reference's own sum is rounded to f32 at each step.
    Counts kernels = compare_in_bytes({make_node(op::Convolution{same(3)}, {qdq(x, 0, 1), filters})}, 1e-4);
    if (channels == 114 && cpu::dot_products().quads) continue;  // Direct convolution may be faster.
    EXPECT_EQ(kernels["int8 winograd 4x4"], channels == 114 ? 1 : 0);
  }
}

// White gives the largest sums, and a chequerboard large values in the transform of the input.
TEST_P(IntegerLayers, NothingSaturatesWithAStride) {
  constexpr std::int64_t channels = 96;
  std::vector<std::int8_t> levels;
  for (int filter = 0; filter < 64; ++filter)
    levels.insert(levels.end(), channels * 9, filter % 2 == 0 ? -128 : 127);
  const Port filters = dequantize<std::int8_t>(constant(Tensor::of({64, channels, 3, 3}, levels)), 0, 1);
  std::vector<float> pixels(channels * 32 * 32, 255);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (i / 32 % 32 >= 16 && (i / 2 + i / 64) % 2 == 0) pixels[i] = 0;
  }
  const Port x = qdq(input(Tensor::of({1, channels, 32, 32}, pixels)), 0, 1);
  Counts kernels = compare_in_bytes({make_node(op::Convolution{same(3, 2)}, {x, filters})}, 1e-4);
  if (cpu::dot_products().quads) return;
  EXPECT_EQ(kernels["int8 winograd 4x4 strided"], 1);
}

TEST_P(IntegerLayers, Epilogues) {
  for (const auto& [size, groups] : {std::pair{1, 1}, {2, 1}, {3, 1}, {3, 70}}) {
    const Port x = qdq(input({2, 70, 7, 9}), 90);
    const auto sums = [&, size = size, groups = groups] {
      return convolve(x, 70, {.kernel = {size, size}, .auto_pad = op::AutoPad::same_upper}, groups);
    };
    const Port gains = constant(Tensor::of({70, 1, 1}, std::vector(70, -0.5F)));
    Counts kernels = compare_in_bytes(
        {head(qdq(sums() * gains - 1, 31)), head(qdq(relu(qdq(sums(), 140) + x), 0)),
         head(qdq<std::int8_t>(unary(op::UnaryKind::leaky_relu, sums(), 0.25F), -100)),
         head(fake_quantize(clamp(sums(), -1, 2), 128)), qdq(sums(), 7), head(qdq(sums() * 0x1p30F, 128))});
    EXPECT_EQ(kernels["int8 elementwise"], 0);
  }
}

TEST_P(IntegerLayers, SwishIsRoundedToTheNearestLevelOrItsNeighbour) {
  for (const auto& [size, groups] : {std::pair{1, 1}, {3, 1}, {3, 21}}) {
    const Port sums = convolve(qdq(input({1, 21, 12, 16}), 90), 21, same(size), groups);
    const Port ones = dequantize(constant(Tensor::of({21, 1, 1, 1}, std::vector<std::uint8_t>(21, 1))), 0, 1);
    const Port levels = qdq(sums * sigmoid(sums), 9);
    compare_in_bytes({make_node(op::Convolution{{}, 21}, {levels, ones})}, step);
  }
}

TEST_P(IntegerLayers, BytesPassThroughPoolingResizeSplitAndConcat) {
  const Port x = qdq(convolve(qdq(input({2, 3, 13, 18}), 128), 22, same(3)), 120);
  const Ports halves = make_node(op::Split{1, 2}, {x})->outputs();
  const Port pooled = make_node(op::MaxPool{same(5)}, {halves[1]});
  const Port small = qdq(make_node(op::MaxPool{same(3, 2)}, {convolve(halves[0], 40, same(1))}), 60);
  const Port large = make_node(op::Resize{ResizeMode::nearest, {2, 3}}, {small, integers({13, 18})});
  const Port joined = qdq(concat({halves[0], pooled, large, convolve(pooled, 5, same(1))}, 1), 120);
  const Port mean = qdq(make_node(op::AvgPool{{.kernel = {2, 2}, .strides = {2, 2}}}, {joined}), 99);
  const Port mixed = concat({slice(by_channel(convolve(x, 9, same(1))), 1, 2, 7), x}, 1);
  Counts kernels = compare_in_bytes({head(mean), convolve(mixed, 27, same(3), 27)});
  EXPECT_EQ(kernels["int8 pooling"], 2);
  EXPECT_EQ(kernels["int8 resize"], 1);
  EXPECT_EQ(kernels["int8 table"], 1) << "only the enlarged tensor changes its grid";
  EXPECT_EQ(kernels["int8 elementwise"], 0);
}

TEST_P(IntegerLayers, ElementwiseOpsBetweenBytes) {
  const Port x = qdq(convolve(qdq(input({1, 4, 9, 11}), 128), 37, same(1)), 131);
  const Port y = qdq(convolve(x, 37, same(1)), 100, 2 * step);
  Counts kernels =
      compare_in_bytes({head(qdq(y * qdq(sigmoid(y), 0, 0x1p-8F), 9)), head(qdq(relu(x + y), 11))});
  EXPECT_EQ(kernels["int8 table"], 1);
  EXPECT_EQ(kernels["int8 elementwise"], 1);
}

TEST_P(IntegerLayers, TensorsThatTheModelHoldsAsIntegers) {
  const Tensor pixels = random_tensor({1, 8, 10, 5}, 1, -128, 127).as(ElementType::i8);
  const Port image = dequantize<std::int8_t>(transpose(input(pixels), {0, 3, 1, 2}), -3);
  const Port levels = quantize(convolve(image, 12, same(3)), 121);
  const Port pooled = make_node(op::MaxPool{same(3)}, {levels});
  EXPECT_EQ(compare_in_bytes({head(dequantize(concat({levels, pooled}, 1), 121))})["int8 pooling"], 1);
}

TEST_P(IntegerLayers, QuantisersHideNoPattern) {
  const Port image = qdq(input({1, 3, 12, 18}), 128);
  const auto phase = [&](int y, int x) { return qdq(slice(slice(image, 2, y, 99, 2), 3, x, 99, 2), 128); };
  const Port x =
      qdq(convolve(concat({phase(0, 0), phase(1, 0), phase(0, 1), phase(1, 1)}, 1), 8, same(3)), 50);
  const Port padded = qdq(make_node(op::Pad{}, {x, integers({0, 0, 0, 0}), integers({0, 0, 1, 1})}), 50);
  const Port shuffled = reshape(transpose(reshape(x, {1, 2, 4, 6, 9}), {0, 2, 1, 3, 4}), {1, 8, 6, 9});
  Counts kernels = compare_in_bytes({convolve(padded, 5, {{3, 3}, {2, 2}}), head(shuffled)});
  EXPECT_EQ(kernels["int8 planes"], 1);
  EXPECT_EQ(kernels["int8 direct"], 2);
}

TEST_P(IntegerLayers, MatricesAndSignals) {
  const Port x = qdq(input({2, 5, 33}), 128);
  const Port hidden = qdq(relu(make_node(op::MatMul{.transpose_b = true}, {x, weights({300, 33})}) + 1), 0);
  const Port scores = make_node(op::MatMul{}, {hidden, transpose(weights({7, 300}), {1, 0})});
  const Port filtered =
      make_node(op::Convolution{{.pads_begin = {2}, .pads_end = {1}}}, {x, weights({6, 5, 4})});
  Counts kernels = compare_in_bytes({scores, filtered});
  EXPECT_EQ(kernels["int8 gemm"], 2);
  EXPECT_EQ(kernels["int8 direct"], 1);
}

TEST_P(IntegerLayers, LayersThatCannotUseBytesStayRight) {
  const Port x = input({1, 6, 7, 8});
  const Port uneven = fake_quantize(x, 100.5F);
  const Port plain =
      make_node(op::Convolution{}, {qdq(x, 128), constant(floats({1, 6, 1, 1}, {1, 2, -1, 0, 1, 1}))});
  Counts kernels = compare({convolve(by_channel(x), 4, same(3)), convolve(uneven, 4, same(3)), head(uneven),
                            convolve(uneven, 6, same(3), 6), head(qdq(plain, 128)), head(x)},
                           1e-6);
  EXPECT_EQ(kernels["int8 direct"], 0)
      << "padding needs a byte for 0, and sums need one step for all channels";
  EXPECT_EQ(kernels["int8 gemm"], 2);
  EXPECT_EQ(kernels["int8 depthwise"], 1);
}

TEST_P(IntegerLayers, LargeFeatureMapsGoThroughChains) {
  const Port wide = by_channel(relu(convolve(qdq(input({1, 2, 161, 150}), 128), 33, same(1))));
  const Port small = qdq(convolve(wide, 33, same(3, 2), 33), 128);
  EXPECT_EQ(compare_in_bytes({head(small)})["int8 chain"], 1);
}

TEST_P(IntegerLayers, LargeFloatLayersRoundEachLineToBytes) {
  const Port floats = relu(convolve(input({2, 3, 90, 70}), 37, same(1)));
  Counts kernels = compare({head(qdq(convolve(by_channel(floats), 37, same(3, 2), 37), 128))});
  EXPECT_EQ(kernels["chain"], 1);
  EXPECT_EQ(kernels["int8 elementwise"], 0);
  EXPECT_EQ(kernels["int8 depthwise"], 1);
}

TEST_P(IntegerLayers, ImagesBecomeBytesWithNoTensorOfFloats) {
  constexpr int width = 701;
  constexpr int height = 5;
  const Tensor pixels = random_tensor({2, height, width, 3}, 1, 0, 255).as(ElementType::u8);
  // A second reader of the input needs the floats after all.
  for (const auto& [channels_last, is_shared] : {std::pair{false, false}, {true, false}, {false, true}}) {
    const auto images = std::make_shared<DeferredImages>(image_to_tensor);
    for (const std::ptrdiff_t sample : {0, 1}) {
      ImageRegion& region = images->regions.emplace_back(
          ImageRegion{.image = {PixelFormat::rgb, width, height},
                      .placement = {.source = {0, 0, width, height}, .target = {2, 1, width, height}},
                      .format = {.width = width + 3, .height = height + 2}});
      region.image.planes[0] = {pixels.data<std::uint8_t>() + sample * height * width * 3,
                                std::ptrdiff_t{width} * 3};
      region.format.channels_last = channels_last;
      region.format.mean = {100, 110, 120};
      region.format.scale = {16, 32, 64};
    }
    const Shape shape =
        channels_last ? Shape{2, height + 2, width + 3, 3} : Shape{2, 3, height + 2, width + 3};
    const NodePtr x = parameter(ElementType::f32, shape);
    Ports outputs{convolve(qdq(channels_last ? transpose(x, {0, 3, 1, 2}) : Port(x), 128), 5, same(3, 2))};
    if (is_shared) outputs.push_back(relu(x));
    const Model model(outputs, {x});
    const Tensor deferred = make_device_tensor(ElementType::f32, shape, images);
    const std::vector<Tensor> expected = evaluate(model, std::vector{deferred.clone()});
    const std::vector<Tensor> results =
        Core().compile_model(model, "CPU").create_infer_request().infer({deferred});
    for (std::size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(close_to(results[i], expected[i], 0));
    EXPECT_EQ(device_storage_of(deferred) == nullptr, is_shared);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, IntegerLayers, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
