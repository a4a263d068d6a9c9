// Compares masked inference with a plain reference of its rule, on random graphs and masks, for every
// instruction set. The reference computes every op whole, and then puts the old values back outside the mask.

#include <algorithm>
#include <cmath>
#include <random>

#include "runtime/devices/cpu/half/half_gemm.hpp"
#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/incremental/masked_model.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/resize.hpp"
#include "tests/runtime/devices/dynamic_quantization.hpp"
#include "tests/runtime/devices/every_target.hpp"
#include "tests/runtime/devices/quantized_builder.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using incremental::BlockMask;
using incremental::MapSize;
using incremental::MaskedModel;

/// Builds a graph of [1, C, H, W] tensors, and notes which of them the rule masks.
class RandomNetwork {
 public:
  explicit RandomNetwork(unsigned seed, std::optional<MapSize> given = {}) : random_(seed) {
    size = {static_cast<int>(pick({32, 45, 64})), static_cast<int>(pick({40, 51, 96}))};
    size = given.value_or(size);
    image = parameter(ElementType::f32, Shape{1, 3, size.height, size.width});
  }

  std::int64_t pick(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Port weights(const Shape& shape, float limit) {
    return constant(random_tensor(shape, random_(), -limit, limit));
  }
  Port mask(const Port& port) { return *masked.insert(port).first; }
  /// An elementwise op is masked if one of its inputs is.
  Port follow(const Port& port) {
    const bool any =
        std::ranges::any_of(port.node()->inputs(), [&](const Port& in) { return masked.contains(in); });
    return any ? mask(port) : port;
  }

  static op::Window padded(std::int64_t kernel, std::int64_t stride = 1, std::int64_t dilation = 1) {
    const std::int64_t pad = kernel / 2 * dilation;
    return {{kernel, kernel}, {stride, stride}, {dilation, dilation}, {pad, pad}, {pad, pad}};
  }

  Port plain_convolution(const Port& x, std::int64_t filters, const op::Window& window,
                         std::int64_t groups = 1) {
    const Shape shape{filters, x.shape()[1].size() / groups, window.kernel[0], window.kernel[1]};
    const float limit = 1.7F / std::sqrt(static_cast<float>(shape[1] * shape[2] * shape[3]));
    return make_node(op::Convolution{window, groups}, {x, weights(shape, limit), weights({filters}, 0.3F)});
  }

  Port convolve(const Port& x, std::int64_t filters, const op::Window& window, std::int64_t groups = 1) {
    return mask(plain_convolution(x, filters, window, groups));
  }

  Port activate(const Port& x) {
    return pick({0, 1}) == 0 ? follow(relu(x)) : follow(x * follow(sigmoid(x)));
  }

  Port attend(const Port& x) {
    const Shape shape = x.shape().to_shape();
    const auto tokens = [&] {
      return reshape(convolve(x, shape[1], padded(1)), {1, shape[1], shape[2] * shape[3]});
    };
    const Port scores = make_node(op::MatMul{true, false}, {tokens(), tokens()});
    const Port shares = make_node(op::Softmax{-1}, {scores * 0.1F});
    return reshape(make_node(op::MatMul{false, true}, {tokens(), shares}), shape);
  }

  Port layer(const Port& x) {
    const Shape shape = x.shape().to_shape();
    const std::int64_t channels = shape[1];
    const std::int64_t stride = std::min(shape[2], shape[3]) >= 8 ? pick({1, 1, 2}) : 1;
    const std::int64_t filters = pick({4, 10, 16, 34});
    const bool is_small = shape[2] * shape[3] < 200;
    switch (random_() % 14) {
      case 0: return activate(convolve(x, filters, padded(1, stride)));
      case 1: return activate(convolve(x, filters, padded(pick({3, 5}), stride, pick({1, 2})), pick({1, 2})));
      case 2:
      case 3: return activate(convolve(x, channels, padded(pick({1, 3, 3, 5, 7}), stride), channels));
      case 4: return activate(follow(convolve(x, channels, padded(3)) + x));
      case 5: return follow(activate(convolve(convolve(x, 34, padded(1)), channels, padded(3))) + x);
      case 6: return mask(make_node(op::MaxPool{padded(pick({3, 5}), stride)}, {x}));
      case 7: return mask(make_node(op::AvgPool{padded(3, stride)}, {x}));
      case 8: {
        const Port half = follow(slice(x, 1, channels / 2, channels));
        return follow(concat({activate(convolve(half, 6, padded(3))), x}, 1));
      }
      case 9: {
        const Port mean = reduce(op::ReduceKind::mean, x, {2, 3}, true);
        return follow(x * sigmoid(plain_convolution(mean, channels, padded(1))));
      }
      case 10: return follow(x * follow(sigmoid(convolve(x, 1, padded(3)))));
      case 11: return is_small ? follow(attend(x) + x) : convolve(x, filters, padded(3, stride));
      case 12: {
        if (!is_small) return convolve(x, filters, padded(3, stride));
        const op::Resize resize{pick({0, 1}) == 0 ? ResizeMode::nearest : ResizeMode::linear, {2, 3}};
        return follow(make_node(resize, {x, integers({2 * shape[2], 2 * shape[3]})}));
      }
      default: {
        if (!is_small) return convolve(x, filters, padded(3, stride));
        const op::Window window{.strides = {2, 2}, .pads_begin = {1, 1}, .pads_end = {1, 1}};
        return mask(
            make_node(op::TransposedConvolution{window}, {x, weights({channels, filters, 4, 4}, 0.2F)}));
      }
    }
  }

  Model build(int layers) {
    op::Window first = padded(pick({3, 3, 6, 7}), pick({1, 2, 2, 3, 4, 13}));
    if (pick({0, 0, 1}) == 1) first.pads_begin = {0, 0};
    Port x = activate(convolve(image, pick({8, 16}), first));
    Ports outputs;
    for (int i = 0; i < layers; ++i) {
      x = layer(x);
      if (i == layers / 2 || i == layers - 1) outputs.push_back(x);
    }
    return {outputs, {image}};
  }

  BlockMask random_mask(int patches) {
    BlockMask marks(size);
    const auto below = [&](int limit) { return static_cast<int>(random_() % limit); };
    for (int i = 0; i < patches; ++i)
      marks.mark({below(size.width), below(size.height), 1 + below(20), 1 + below(12)});
    return marks;
  }

  MapSize size;
  NodePtr image;
  std::set<Port> masked;

 private:
  std::mt19937 random_;
};

/// Whether a pixel of a feature map overlaps a marked block, when the map is stretched over the input.
bool overlaps(const BlockMask& mask, const Shape& map, std::int64_t y, std::int64_t x) {
  const MapSize input = mask.input();
  const auto meets = [](std::int64_t block, std::int64_t pixel, std::int64_t pixels, std::int64_t length) {
    return block * 8 * pixels < (pixel + 1) * length && pixel * length < (block + 1) * 8 * pixels;
  };
  for (int row = 0; row * 8 < input.height; ++row) {
    if (!meets(row, y, map[2], input.height)) continue;
    for (int column = 0; column * 8 < input.width; ++column) {
      if (mask.is_marked(row, column) && meets(column, x, map[3], input.width)) return true;
    }
  }
  return false;
}

/// The image as channels-last, with a value that would spoil any result outside these parts.
Tensor only_parts(const Tensor& image, const std::vector<PixelRect>& parts) {
  const Tensor whole = Op(op::Transpose{{0, 2, 3, 1}}).run({&image, 1}).front();
  const Tensor spoilt = Tensor::of(whole.shape(), std::vector(whole.size(), 1e20F));
  for (const PixelRect& part : parts) {
    for (int y = part.y; y < part.y + part.height; ++y) {
      const std::int64_t at = (y * whole.shape()[2] + part.x) * 3;
      std::copy_n(whole.data<float>() + at, 3 * part.width, spoilt.data<float>() + at);
    }
  }
  return spoilt;
}

class Reference {
 public:
  Reference(Model model, std::set<Port> masked) : model_(std::move(model)), masked_(std::move(masked)) {}

  std::vector<Tensor> run(const Tensor& image, const incremental::Marks& marks) {
    for (const NodePtr& node : model_.ordered_nodes()) {
      std::vector<Tensor> inputs;
      for (const Port& input : node->inputs()) inputs.push_back(values_.at(input));
      const Tensor fresh = node->is<op::Parameter>() ? image : node->op().run(inputs).front();
      Tensor& kept = values_[node];
      if (!kept || !masked_.contains(node)) {
        kept = Tensor::of(fresh.shape(), fresh.to_vector<float>());
        if (fresh.type() != ElementType::f32) kept = fresh;
        continue;
      }
      const Shape& shape = fresh.shape();
      const BlockMask mask =
          marks.for_stride(static_cast<double>(image.shape()[3]) / static_cast<double>(shape[3]));
      const std::int64_t pixels = shape[2] * shape[3];
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
        if (!overlaps(mask, shape, pixel / shape[3], pixel % shape[3])) continue;
        for (std::int64_t i = pixel; i < shape[1] * pixels; i += pixels)
          kept.data<float>()[i] = fresh.data<float>()[i];
      }
    }
    std::vector<Tensor> outputs;
    for (const NodePtr& result : model_.results()) outputs.push_back(values_.at(result->input(0)));
    return outputs;
  }

 private:
  Model model_;
  std::set<Port> masked_;
  std::map<Port, Tensor> values_;
};

class MaskedInference : public EveryTarget {
 protected:
  /// Runs a frame with every block marked, which must give the ordinary result, and then frames with masks.
  void compare(RandomNetwork& network, const Model& model, double tolerance = 2e-4) {
    const MaskedModel masked(incremental::mask_graph(model, {network.size.width, network.size.height}),
                             network.size, precision_);
    MaskedModel::Caches caches = masked.make_caches();
    Reference reference(model, network.masked);
    for (const int patches : {-1, 1, 0, 3}) {
      const Tensor image = random_tensor(model.input().shape().to_shape(), seed_++, -1, 1);
      incremental::Marks marks{network.random_mask(patches > 0 ? 1 : 0), network.random_mask(patches)};
      if (patches < 0) marks.refreshed.mark_all();
      const std::vector<Tensor> expected = reference.run(image, marks);
      MaskedModel::Work work;
      masked.plan(marks, work);
      std::vector<Tensor> outputs;
      for (const Tensor& output : expected) outputs.emplace_back(output.type(), Shape{0});
      std::vector<ProfileEntry> profile;
      masked.run(work, only_parts(image, work.image_parts), caches, outputs, {.profile = &profile});
      for (std::size_t i = 0; i < outputs.size(); ++i)
        ASSERT_TRUE(close_to(outputs[i], expected[i], tolerance)) << patches << " patches, output " << i;
      for (const ProfileEntry& step : profile) kernels_.insert(step.kernel);
    }
  }

  void compare_random_graphs(unsigned first, unsigned count) {
    for (unsigned seed = first; seed < first + count; ++seed) {
      SCOPED_TRACE(seed);
      RandomNetwork network(seed);
      compare(network, network.build(6));
    }
  }

  ComputePrecision precision_ = ComputePrecision::f32;
  std::set<std::string> kernels_;
  unsigned seed_ = 0;
};

TEST_P(MaskedInference, EqualsTheReferenceOnRandomGraphsAndMasks) {
  compare_random_graphs(0, 25);
  for (const char* kernel :
       {"gemm", "direct", "depthwise", "pooling", "elementwise", "copy", "pack", "cache"})
    EXPECT_TRUE(kernels_.contains(kernel)) << kernel;
}

TEST_P(MaskedInference, IsCloseToTheReferenceInHalfPrecision) {
  if (!cpu::has_half_arithmetic()) GTEST_SKIP() << "the processor has no f16 arithmetic";
  precision_ = ComputePrecision::f16;
  RandomNetwork network(1, {{40, 96}});
  const Port stem = network.convolve(network.image, 32, RandomNetwork::padded(3, 2));
  const Port x = network.convolve(stem, 35, RandomNetwork::padded(1));
  const Port block = network.follow(network.convolve(x, 35, RandomNetwork::padded(3)) + x);
  // The values are about 1, and Winograd's errors about 0.005.
  compare(network, Model({network.convolve(block, 21, RandomNetwork::padded(3, 2))}, {network.image}), 0.02);
  for (const char* kernel : {"gemm f16", "direct f16"}) EXPECT_TRUE(kernels_.contains(kernel)) << kernel;
  EXPECT_TRUE(kernels_.contains("winograd 4x4 f16") || kernels_.contains("winograd 2x2 f16"));
}

TEST_P(MaskedInference, EqualsTheReferenceWithBothWinogradTiles) {
  for (const auto& [seed, channels] : {std::pair{1U, 32}, {2U, 40}, {3U, 64}}) {
    RandomNetwork network(seed, {{70, 90}});
    const Port x = network.convolve(network.image, channels, RandomNetwork::padded(1));
    const Port large =
        network.activate(network.follow(network.convolve(x, channels, RandomNetwork::padded(3)) + x));
    const Port small = network.convolve(large, channels, RandomNetwork::padded(1, 4 + seed));
    compare(network,
            Model({large, network.convolve(small, channels + 3, RandomNetwork::padded(3))}, {network.image}));
  }
  // Which tile is estimated to be fastest depends on the vector size.
  EXPECT_TRUE(kernels_.contains("winograd 4x4"));
  EXPECT_TRUE(kernels_.contains("winograd 2x2") || cpu::vector_shape().lanes != 8 ||
              cpu::dot_products().quads);
}

TEST_P(MaskedInference, EqualsTheReferenceOnQuantisedLayers) {
  for (const auto& [seed, channels] : {std::pair{5U, 6}, {6U, 36}}) {
    RandomNetwork network(seed, {{72, 88}});
    QuantizedBuilder builder;
    const auto quantize = [&](const Port& x) {
      return network.mask(QuantizedBuilder::fake_quantize(network.mask(x), 110));
    };
    const auto convolve = [&](const Port& x, std::int64_t size, std::int64_t stride = 1,
                              std::int64_t groups = 1) {
      const std::int64_t filters = groups > 2 ? groups : channels;
      return network.mask(builder.convolve(x, filters, RandomNetwork::padded(size, stride), groups));
    };
    const Port stem =
        quantize(convolve(network.mask(QuantizedBuilder::fake_quantize(network.image, 128)), 3, 2));
    const Port block = quantize(quantize(convolve(stem, 3)) + stem);
    const Port wide = network.mask(builder.by_channel(convolve(block, 1)));
    const Port small = quantize(relu(convolve(wide, 3, 2, channels)));
    const Port pooled = network.mask(make_node(op::MaxPool{RandomNetwork::padded(5)}, {small}));
    const Port large =
        network.mask(make_node(op::Resize{ResizeMode::nearest, {2, 3}}, {pooled, integers({36, 44})}));
    const Port joined = network.mask(concat({large, quantize(block * 0.5F), quantize(stem + large)}, 1));
    compare(network, Model({convolve(joined, 3, 2, 2), small}, {network.image}), 0);
  }
  if (!has_integer_layers()) return;
  for (const char* kernel : {"gemm", "direct", "depthwise", "pooling", "resize", "elementwise", "table"})
    EXPECT_TRUE(kernels_.contains(std::string("int8 ") + kernel)) << kernel;
  EXPECT_TRUE(kernels_.contains("int8 winograd 4x4") || cpu::vector_shape().lanes != 8 ||
              cpu::dot_products().quads);
}

TEST_P(MaskedInference, EqualsTheReferenceWithStridedIntegerWinograd) {
  RandomNetwork network(5, {{94, 280}});
  QuantizedBuilder builder;
  const auto convolve = [&](const Port& x, std::int64_t filters, const op::Window& window) {
    return network.mask(
        builder.convolve(network.mask(QuantizedBuilder::fake_quantize(x, 110)), filters, window));
  };
  const Port wide = convolve(network.image, 96, RandomNetwork::padded(3, 2));
  compare(network, Model({convolve(wide, 96, RandomNetwork::padded(3, 2))}, {network.image}), 0);
  EXPECT_TRUE(kernels_.contains("int8 winograd 4x4 strided") || cpu::vector_shape().lanes != 8 ||
              cpu::dot_products().quads);
}

TEST_P(MaskedInference, TakesADynamicRangeOverCachedAndNewPixels) {
  RandomNetwork network(5);
  // Pooling is exact, so no value can round to the other side.
  const Port x = network.mask(make_node(op::MaxPool{RandomNetwork::padded(3, 2)}, {network.image}));
  const DynamicLevels levels(x);
  const Port weights = random_levels({16, 3, 1, 1}, 1, -127, 127);
  const Port sums = make_node(op::Convolution{}, {levels.centred, weights});
  const Model model({network.mask(sums * (levels.scale * 0.01F))}, {network.image});
  compare(network, model);
  EXPECT_TRUE(kernels_.contains("range") && kernels_.contains("round"));
  EXPECT_FALSE(kernels_.contains("reference"));
}

INSTANTIATE_TEST_SUITE_P(Targets, MaskedInference, testing::ValuesIn(highway_targets()), target_name);

class LongMaskedInference : public MaskedInference {};
TEST_P(LongMaskedInference, EqualsTheReferenceOnManyRandomGraphs) { compare_random_graphs(100, 300); }
INSTANTIATE_TEST_SUITE_P(Targets, LongMaskedInference, testing::ValuesIn(highway_targets()), target_name);

TEST(MaskedGraph, RunsLayersWholeWhereTheImageHasMoved) {
  const auto share_after = [](const std::function<Port(const Port&)>& move) {
    RandomNetwork network(1, {{128, 128}});
    const Port moved = move(network.convolve(network.image, 4, RandomNetwork::padded(1)));
    const Model model({network.convolve(moved, 64, RandomNetwork::padded(5))}, {network.image});
    return maskable_share(incremental::mask_graph(model, {128, 128}));
  };
  const auto mirror = [](const Port& x) { return slice(x, 3, -1, -1000, -1); };
  const auto shuffle = [](const Port& x) {
    return reshape(transpose(reshape(x, {1, 2, 2, 128, 128}), {0, 2, 1, 3, 4}), {1, 4, 128, 128});
  };
  EXPECT_GT(share_after(shuffle), 0.8);
  EXPECT_GT(share_after([](const Port& x) { return slice(x, 1, -1, -1000, -1); }), 0.8);
  EXPECT_GT(share_after([](const Port& x) { return slice(x, 3, 1, 127); }), 0.8);
  EXPECT_LT(share_after(mirror), 0.1);
  EXPECT_LT(share_after([&](const Port& x) { return x + mirror(x); }), 0.1);
  EXPECT_LT(share_after([&](const Port& x) { return concat({x, mirror(x)}, 1); }), 0.1);
  EXPECT_LT(share_after([](const Port& x) { return transpose(x, {0, 1, 3, 2}); }), 0.1);
  EXPECT_LT(share_after([](const Port& x) { return slice(x, 3, 64, 128); }), 0.1);
  EXPECT_LT(share_after([](const Port& x) { return concat({slice(x, 2, 64, 128), slice(x, 2, 0, 64)}, 2); }),
            0.1);
  EXPECT_LT(share_after([](const Port& x) { return reshape(x, {1, 4, 64, 256}); }), 0.1);
}

}  // namespace
}  // namespace ocellus::test
