// Compares dynamically quantised layers with the reference implementation, for every instruction set.

#include "tests/runtime/devices/dynamic_quantization.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "ocellus/runtime/core.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "tests/runtime/devices/every_target.hpp"

namespace ocellus::test {
namespace {

class DynamicQuantization : public EveryTarget {
 protected:
  Port layer(const Op& op, const Port& x, const Shape& weights, float limit = 127) {
    const DynamicLevels levels(x);
    return make_node(op, {levels.centred, random_levels(weights, seed_++, -limit, limit)}) *
           (levels.scale * 0x1p-10F);
  }

  Port constants(const Shape& shape) { return constant(random_tensor(shape, seed_++, -1, 1)); }

  std::int64_t pick(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// Runs on one thread and on two, and counts the kernels used.
  static std::map<std::string, int> compare(const Model& model, const std::vector<Tensor>& inputs,
                                            double tolerance = 1e-5) {
    const std::vector<Tensor> expected = evaluate(model, inputs);
    std::map<std::string, int> kernels;
    for (const int threads : {1, 2}) {
      InferRequest request =
          Core().compile_model(model, "CPU", {.threads = threads, .profile = true}).create_infer_request();
      const std::vector<Tensor> results = request.infer(inputs);
      for (std::size_t i = 0; i < results.size(); ++i)
        EXPECT_TRUE(close_to(results[i], expected[i], tolerance)) << i;
      kernels.clear();
      for (const ProfileEntry& step : request.profile()) ++kernels[step.kernel];
      EXPECT_EQ(kernels["reference"], 0);
    }
    return kernels;
  }

  std::map<std::string, int> compare(const Ports& outputs, const NodePtr& x, double tolerance = 1e-5) {
    return compare(Model(outputs, {x}), {random_tensor(x->output().shape().to_shape(), seed_++, -1, 2)},
                   tolerance);
  }

  /// How many layers run in integers, of this many whose weights fit a byte.
  static int in_integers(int layers) {
    return cpu::dot_products().pairs || cpu::dot_products().quads ? layers : 0;
  }

 private:
  unsigned seed_ = 1;
  std::mt19937 random_{7};
};

TEST_P(DynamicQuantization, ConvolutionsOfAnyGeometry) {
  for (int round = 0; round < 40; ++round) {
    const std::int64_t channels = pick({1, 3, 10});
    const std::int64_t filters = pick({1, 7, 37});
    const op::Window window{.strides = {pick({1, 2, 3}), pick({1, 2})},
                            .dilations = {pick({1, 2}), pick({1, 1, 2})},
                            .pads_begin = {pick({0, 1, 3}), pick({0, 1, 2})},
                            .pads_end = {pick({0, 1, 3}), pick({0, 1, 2})}};
    const NodePtr x =
        parameter(ElementType::f32, Shape{pick({1, 2}), channels, pick({9, 21}), pick({9, 47})});
    const Port y = layer(op::Convolution{window}, x, {filters, channels, pick({1, 2, 5}), pick({1, 3})});
    EXPECT_EQ(compare({relu(y + constants({filters, 1, 1}))}, x)["dynamic int8"], in_integers(1));
  }
}

TEST_P(DynamicQuantization, MatrixMultiplicationsWithEpilogues) {
  for (const auto& [rows, depth, columns] : {std::tuple{1, 301, 400}, {7, 1, 3}, {131, 67, 67}}) {
    const NodePtr x = parameter(ElementType::f32, Shape{2, rows, depth});
    const Port plain = layer(op::MatMul{}, x, {depth, columns}) * constants({columns}) + constants({columns});
    const Port transposed =
        layer(op::MatMul{.transpose_b = true}, x, {columns, depth}) + constants({columns});
    EXPECT_EQ(compare({sigmoid(transposed * constants({columns})) + plain}, x, 1e-4)["dynamic int8"],
              in_integers(2));
  }
}

TEST_P(DynamicQuantization, OtherLayersRunInFloatOnTheRoundedValues) {
  const NodePtr x = parameter(ElementType::f32, Shape{1, 32, 17, 16});
  const op::Window padded{.pads_begin = {1, 1}, .pads_end = {1, 1}};
  compare(
      {layer(op::Convolution{padded}, x, {32, 32, 3, 3}) + constants({32, 1, 1}),
       layer(op::Convolution{padded, 32}, x, {32, 1, 3, 3}), layer(op::Convolution{{}, 2}, x, {6, 16, 1, 1}),
       layer(op::Convolution{{}}, reshape(x, {1, 32, -1}), {9, 32, 5}, 255)},
      x, 3e-4);
  // Both operands are quantised, as in attention.
  const DynamicLevels a(x);
  const DynamicLevels b(x * 3 - 2);
  const Port scores =
      make_node(op::MatMul{.transpose_b = true}, {a.centred, b.centred}) * (a.scale * b.scale);
  EXPECT_EQ(compare({scores}, x, 1e-4)["range"], 2);
}

TEST_P(DynamicQuantization, SumsOfTheLargestProductsAreExact) {
  const NodePtr x = parameter(ElementType::f32, Shape{5, 256});
  const DynamicLevels levels(x);
  for (const float weight : {127.0F, -128.0F, 255.0F, -255.0F}) {
    const Port sums = make_node(op::MatMul{}, {levels.centred, random_levels({256, 19}, 0, weight, weight)});
    InferRequest request =
        Core().compile_model(Model({sums * levels.scale}, {x}), "CPU").create_infer_request();
    const Tensor result = request.infer({Tensor::of({5, 256}, std::vector(1280, 255.0F))}).front();
    for (const float sum : result.values<float>()) ASSERT_EQ(sum, 256 * 255 * weight);
  }
}

TEST_P(DynamicQuantization, InputsWithNoRangeOrOneSign) {
  const NodePtr x = parameter(ElementType::f32, Shape{1, 5, 6, 7});
  const op::Window padded{.pads_begin = {1, 1}, .pads_end = {1, 1}};
  const Model model(
      {layer(op::Convolution{padded}, x, {9, 5, 2, 2}), layer(op::Convolution{padded, 5}, x, {5, 1, 3, 3})},
      {x});
  for (const auto& [low, high] : {std::pair{0.0F, 0.0F}, {1.0F, 2.0F}, {-2.0F, -1.0F}})
    compare(model, {random_tensor({1, 5, 6, 7}, 1, low, high)});

  // A value that is not finite leaves no usable range, and must not give results that look valid.
  InferRequest request = Core().compile_model(model, "CPU").create_infer_request();
  for (const float bad : {NAN, INFINITY}) {
    const Tensor input = random_tensor({1, 5, 6, 7}, 1, -1, 1);
    input.data<float>()[100] = bad;
    for (const Tensor& result : request.infer({input})) EXPECT_TRUE(std::isnan(result.data<float>()[0]));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, DynamicQuantization, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
