// Compares the kernels that follow a detector's network with the reference implementation, on every
// instruction set.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

#include "ocellus/runtime/core.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/sampling.hpp"
#include "runtime/ops/selection.hpp"
#include "tests/runtime/devices/every_target.hpp"
#include "tests/runtime/devices/gpu.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

class DetectorKernels : public EveryTarget {
 protected:
  Tensor random(const Shape& shape, float low = -1, float high = 1) {
    return random_tensor(shape, seed_++, low, high);
  }

  Tensor random_integers(const Shape& shape, float low, float high) {
    return random(shape, low, high).as(ElementType::i64);
  }

  Port input(const Tensor& values) {
    parameters_.push_back(parameter(values.type(), values.shape()));
    values_.push_back(values);
    return parameters_.back();
  }

  /// The rows of `x` that a random mask selects, whose number is not known until the model runs.
  Port some_rows(const Port& x) {
    const Port mask = input(random_integers({x.shape()[0].size()}, 0, 3));
    return gather(x, reshape(make_node(op::NonZero{}, {mask}), {-1}));
  }

  /// Runs on one thread and on two, and expects `kernel` among those used. NaNs must be in the same places.
  std::map<std::string, int> compare(const Port& output, const std::string& kernel, double tolerance = 1e-5) {
    const Model model({output}, std::exchange(parameters_, {}));
    const std::vector<Tensor> inputs = std::exchange(values_, {});
    const Tensor expected = without_nan(evaluate(model, inputs)[0]);
    std::map<std::string, int> kernels;
    for (const int threads : {1, 2}) {
      InferRequest request =
          Core().compile_model(model, "CPU", {.threads = threads, .profile = true}).create_infer_request();
      const Tensor actual = without_nan(request.infer(inputs)[0]);
      if (tolerance == 0) {
        EXPECT_TRUE(actual == expected) << to_string(output.node()->op()) << " " << to_string(actual);
      } else {
        EXPECT_TRUE(close_to(actual, expected, tolerance)) << to_string(output.node()->op());
      }
      kernels.clear();
      for (const ProfileEntry& step : request.profile()) ++kernels[step.kernel];
      EXPECT_TRUE(kernels.contains(kernel)) << kernel;
    }
    return kernels;
  }

 private:
  static Tensor without_nan(const Tensor& tensor) {
    if (!is_float(tensor.type())) return tensor;
    Tensor wide = tensor.as(ElementType::f32).clone();
    std::ranges::replace_if(wide.values<float>(), [](float x) { return std::isnan(x); }, -12345.678F);
    return wide;
  }

  Nodes parameters_;
  std::vector<Tensor> values_;
  unsigned seed_ = 1;
};

TEST_P(DetectorKernels, SuppressionKeepsTheSameBoxes) {
  struct Case {
    float spread;
    float iou;
    std::int64_t most;
    bool centred;
  };
  for (const auto& [spread, iou, most, centred] : {Case{0, 0.5F, 999, false},
                                                   {20, 0.25F, 999, false},
                                                   {500, 0, 999, true},
                                                   {30, 0.5F, 7, true},
                                                   {30, 0.5F, 0, false},
                                                   {30, -1, 9, false},
                                                   {3e38F, 0.5F, 999, false}}) {
    // Whole numbers give equal scores, boxes with no area, and IoUs that equal the threshold.
    const Tensor boxes = random_integers({2, 300, 4}, -2, 9).as(ElementType::f32);
    const Tensor shifts = random({600}, 0, spread);
    for (std::size_t i = 0; i < boxes.size(); i += centred ? 4 : 2)
      boxes.data<float>()[i] += std::floor(shifts.data<float>()[i / 4]);
    const Tensor scores = random_integers({2, 2, 300}, -20, 20).as(ElementType::f32);
    scores.data<float>()[3] = NAN;
    scores.data<float>()[4] = -0.0F;
    Ports inputs{input(boxes), input(scores), integers({most}), constant(Tensor::scalar(iou))};
    if (centred) inputs.emplace_back(constant(Tensor::scalar(-5.0F)));
    compare(make_node(op::NonMaxSuppression{centred}, inputs), "suppression", 0);
  }
}

TEST_P(DetectorKernels, RoiAlign) {
  for (const std::int64_t ratio : {0, 1, 2, 5}) {
    for (const bool half_pixel : {false, true}) {
      const std::int64_t channels = 1 + 11 * ratio;
      // The regions reach outside the image, and half of them are upside down.
      const Ports inputs{input(random({2, channels, 9, 13})), input(random({17, 4}, -8, 34)),
                         input(random_integers({17}, 0, 1.9F))};
      compare(make_node(op::RoiAlign{3, 4, ratio, 0.5F, op::RoiAlign::Mode::average, half_pixel}, inputs),
              "roi align");
    }
  }
}

TEST_P(DetectorKernels, RoiAlignReadsAConvolutionsOutputInPlace) {
  const Port features = make_node(op::Convolution{}, {transpose(input(random({1, 8, 9, 3})), {0, 3, 1, 2}),
                                                      constant(random({19, 3, 1, 1}))});
  const Port regions = some_rows(input(random({12, 4}, 0, 9)));
  const Port images = make_node(op::Broadcast{}, {integers({0}), slice(shape_of(regions), 0, 0, 1)});
  EXPECT_EQ(
      compare(make_node(op::RoiAlign{7, 7, 2}, {features, regions, images}), "roi align")["strided copy"], 0);
}

TEST_P(DetectorKernels, GridSample) {
  using enum op::GridSample::Mode;
  using enum op::GridSample::Padding;
  for (const auto mode : {nearest, linear, cubic}) {
    for (const auto padding : {zeros, border, reflection}) {
      for (const bool corners : {false, true}) {
        const Tensor image = random({2, 3, 6, corners ? 7 : 1});
        image.data<float>()[0] = NAN;  // It must not leak into the padding.
        const Tensor grid = random({2, 13, 21, 2}, -2.5F, 2.5F);
        std::ranges::copy(std::array{NAN, INFINITY, -1e30F, 1.0F, -1.0F}, grid.data<float>());
        compare(make_node(op::GridSample{mode, padding, corners}, {input(image), input(grid)}),
                "grid sample");
      }
    }
  }
}

TEST_P(DetectorKernels, ScatterElements) {
  using enum op::ScatterMode;
  const Shape shape{4, 5, 3};
  for (const auto mode : {replace, sum, product, minimum, maximum}) {
    for (const std::int64_t axis : {0, 1, -1}) {
      for (const Shape& given : {shape, Shape{4, 1, 1}, Shape{3}}) {
        Port indices = input(random_integers(given, -5, 4.9F));
        if (given != shape) indices = make_node(op::Broadcast{}, {indices, integers(shape)});
        const Ports inputs{input(random({5, 5, axis == 0 ? 3 : 6})), indices, input(random(shape))};
        EXPECT_EQ(compare(make_node(op::ScatterElements{axis, mode}, inputs), "scatter", 0).size(), 1U);
      }
    }
  }
  for (const ElementType type : {ElementType::u8, ElementType::f16, ElementType::i64}) {
    const Ports inputs{input(random({9, 20}, 0, 99).as(type)),
                       input(random({4, 11}, 0, 8.9F).as(ElementType::i32)),
                       input(random({4, 11}, 0, 99).as(type))};
    compare(make_node(op::ScatterElements{}, inputs), "scatter", 0);
  }
}

TEST_P(DetectorKernels, IndicesOutOfRangeAreErrors) {
  const NodePtr x = parameter(ElementType::f32, {2, 9, 4, 4});
  const auto run = [&](const Port& output) {
    Core().compile_model(Model({output}, {x}), "CPU").create_infer_request().infer({random({2, 9, 4, 4})});
  };
  const Port indices = make_node(op::Broadcast{}, {integers({2}), shape_of(x)});
  EXPECT_TRUE(fails_with([&] { run(make_node(op::ScatterElements{}, {x, indices, x})); },
                         {"index 2 is out of range"}));
  EXPECT_TRUE(
      fails_with([&] { run(make_node(op::RoiAlign{3, 3}, {x, constant(random({1, 4})), integers({2})})); },
                 {"a batch of 2 has no sample 2"}));
}

TEST_P(DetectorKernels, ConversionsAreExact) {
  std::vector<std::uint16_t> patterns(1 << 16);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const ElementType type : {ElementType::f16, ElementType::bf16, ElementType::u8}) {
    const Tensor every(type, {std::ssize(patterns)}, patterns.data());
    compare(convert(input(every), ElementType::f32), "conversion", 0);
    // The floats halfway between two neighbouring values, and those just beside them.
    std::vector<float> values{1e30F, -1e30F, 65520, 65519.996F, 1e-40F};
    const std::vector<float> exact = every.to_vector<float>();
    for (std::size_t i = 0; i + 1 < exact.size(); i += 7) {
      const float middle = exact[i] / 2 + exact[i + 1] / 2;
      values.insert(values.end(),
                    {exact[i], middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle)});
    }
    values.insert(values.end(), {INFINITY, -INFINITY, NAN, std::bit_cast<float>(0xffffffffU)});
    compare(convert(input(floats({std::ssize(values)}, values)), type), "conversion", 0);
  }
}

TEST_P(DetectorKernels, OrdinaryKernelsRunOnShapesThatDependOnTheData) {
  const Port rows = some_rows(input(random({40, 300})));
  const Port scores = make_node(op::Softmax{-1}, {relu(rows + constant(random({300})))});
  const Port viewed = reshape(unsqueeze(scores, {0}), {-1, 20, 15}) * reshape(rows, {-1, 20, 15});
  const Port halves = convert(transpose(viewed, {2, 0, 1}), ElementType::f16);
  EXPECT_EQ(compare(halves, "per shape")["per shape"], 6);
}

TEST_P(DetectorKernels, FusedRectifiersKeepNan) {
  for (const float limit : {INFINITY, 6.0F}) {
    for (const auto& [size, groups, kernel] :
         {std::tuple{1, 1, "gemm"}, {2, 1, "direct"}, {3, 5, "depthwise"}, {0, 0, "elementwise"}}) {
      const Tensor image = random({1, 5, 9, 11}, -9, 9);
      image.data<float>()[13] = NAN;
      image.data<float>()[80] = -NAN;
      Port x = input(image);
      if (size > 0)
        x = make_node(op::Convolution{{}, groups}, {x, constant(random({5, 5 / groups, size, size}))});
      const auto kernels = compare(std::isinf(limit) ? relu(x) : clamp(x, 0, limit), kernel);
      EXPECT_EQ(kernels.contains("elementwise"), size == 0);
    }
  }
}

TEST(GatherOnDevices, CanGiveZerosOutOfRange) {
  const NodePtr indices = parameter(ElementType::i64, {4});
  const Model model(
      {make_node(op::Gather{.zero_outside = true}, {constant(floats({3}, {1, 2, 3})), indices})}, {indices});
  const std::vector inputs{Tensor::of<std::int64_t>({4}, {-4, -1, 3, 1})};
  const std::vector expected{floats({4}, {0, 3, 0, 2})};
  EXPECT_TRUE(close_to(evaluate(model, inputs)[0], expected[0]));
  if (has_gpu()) {
    EXPECT_TRUE(gpu_matches(model, inputs, expected, 0));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, DetectorKernels, testing::ValuesIn(highway_targets()), target_name);

}  // namespace
}  // namespace ocellus::test
