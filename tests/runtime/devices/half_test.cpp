// Compares `precision: f16` on the CPU with the reference. A processor without f16 arithmetic must give
// exactly the results of f32. tools/test-arm runs these tests on one of each kind.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "ocellus/runtime/core.hpp"
#include "runtime/devices/cpu/half/half_gemm.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

class HalfPrecision : public testing::Test {
 protected:
  /// One rounding to f16 has a relative error of 2e-4 (RMS). A sum of 64 random terms has sqrt(64 / 2) times
  /// that, which is 1.2e-3.
  static constexpr double sum_error = 2e-3;

  Port input(const Shape& shape, float low = -1, float high = 1) {
    return input(random_tensor(shape, seed_++, low, high));
  }

  Port input(const Tensor& value) {
    parameters_.push_back(parameter(ElementType::f32, value.shape()));
    values_.push_back(value);
    return parameters_.back();
  }

  Port weights(const Shape& shape, float limit = 0.3F) {
    return constant(random_tensor(shape, seed_++, -limit, limit));
  }

  Port convolve(const Port& x, std::int64_t filters, std::int64_t size, std::int64_t stride = 1,
                std::int64_t groups = 1, std::int64_t dilation = 1) {
    const std::int64_t pad = size / 2 * dilation;
    const op::Window window{{size, size}, {stride, stride}, {dilation, dilation}, {pad, pad}, {pad, pad}};
    return make_node(op::Convolution{window, groups},
                     {x, weights({filters, x.shape()[1].size() / groups, size, size}), weights({filters})});
  }

  /// The RMS of the differences, relative to that of the expected values.
  static double relative_error(const Tensor& actual, const Tensor& expected) {
    double errors = 0;
    double squares = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double value = expected.data<float>()[i];
      errors += std::pow(actual.data<float>()[i] - value, 2);
      squares += value * value;
    }
    return std::sqrt(errors / squares);
  }

  Model take_model(const Port& output) { return {{output}, std::exchange(parameters_, {})}; }

  static InferRequest request_for(const Model& model, ComputePrecision precision, int threads) {
    return Core()
        .compile_model(model, "CPU", {.threads = threads, .profile = true, .precision = precision})
        .create_infer_request();
  }

  /// Checks the error and the kernel's name. Returns whether the result differs from that in f32, which it
  /// may only where there is f16 arithmetic.
  bool compare(const Port& output, const std::string& kernel, double tolerance = sum_error) {
    const Model model = take_model(output);
    const std::vector<Tensor> inputs = std::exchange(values_, {});
    const Tensor expected = evaluate(model, inputs)[0];
    bool differs = false;
    for (const int threads : {1, 2}) {
      InferRequest request = request_for(model, ComputePrecision::f16, threads);
      const Tensor result = request.infer(inputs)[0];
      EXPECT_LT(relative_error(result, expected), tolerance) << to_string(*output.node()) << ", " << threads;
      std::set<std::string> kernels;
      for (const ProfileEntry& step : request.profile()) kernels.insert(step.kernel);
      EXPECT_TRUE(
          kernels.contains(cpu::has_half_arithmetic() ? kernel : kernel.substr(0, kernel.find(" f16"))))
          << testing::PrintToString(kernels);
      if (threads == 1)
        differs = !close_to(result, request_for(model, ComputePrecision::f32, 1).infer(inputs)[0], 0);
    }
    EXPECT_TRUE(cpu::has_half_arithmetic() || !differs);
    return differs;
  }

  void expect_halves(const Port& output, const std::string& kernel, double tolerance = sum_error) {
    EXPECT_EQ(compare(output, kernel + " f16", tolerance), cpu::has_half_arithmetic())
        << to_string(*output.node());
  }

  Nodes parameters_;
  std::vector<Tensor> values_;
  unsigned seed_ = 1;
};

TEST_F(HalfPrecision, PointwiseForEveryRemainderOfRowsAndColumns) {
  for (std::int64_t rows = 1; rows <= 16; ++rows)
    expect_halves(convolve(input({1, 37 + 13 * (rows % 9), 1, rows}), 16 + rows, 1), "gemm");
  expect_halves(relu(convolve(input({2, 32, 9, 17}), 35, 1) + input({2, 35, 9, 17})), "gemm");
  expect_halves(sigmoid(convolve(input({1, 70, 3, 3}), 300, 1)), "gemm");
}

TEST_F(HalfPrecision, ConvolutionsOfAnyGeometry) {
  expect_halves(convolve(input({2, 3, 17, 31}, 0, 255), 16, 3, 2), "direct");
  expect_halves(convolve(input({1, 3, 33, 70}), 19, 7, 2), "direct");
  expect_halves(convolve(input({1, 47, 9, 8}), 70, 3, 2), "direct");
  expect_halves(convolve(input({1, 40, 11, 9}), 48, 1, 2), "direct");
  expect_halves(convolve(input({1, 15, 7, 9}), 17, 3, 1, 1, 2), "direct");
  expect_halves(convolve(input({1, 21, 6, 7}), 63, 3, 1, 3), "direct");
  expect_halves(convolve(input({1, 96, 5, 7}), 64, 1, 1, 2), "direct");
}

TEST_F(HalfPrecision, Winograd) {
  // Its output transform amplifies the errors about five times.
  expect_halves(convolve(input({1, 35, 18, 19}), 37, 3), "winograd 4x4", 6e-3);
  expect_halves(convolve(input({1, 67, 2, 81}), 45, 3), "winograd 2x2");
}

TEST_F(HalfPrecision, LongSumsLoseNoMoreThanShortOnes) {
  // With terms of one sign, a sum that stayed in f16 would stop growing after about 2000 of them.
  const Port right = constant(random_tensor({6000, 20}, seed_++, 0, 1));
  expect_halves(make_node(op::MatMul{}, {input({7, 6000}, 0, 1), right}), "gemm");
}

TEST_F(HalfPrecision, Chains) {
  const Port stem = relu(convolve(input({1, 3, 160, 160}), 32, 3, 2));
  expect_halves(convolve(convolve(stem, 32, 3, 2, 32), 24, 1) * 0.5, "chain");
  const Port wide = relu(convolve(input({1, 1, 80, 80}), 32, 1));
  expect_halves(convolve(wide, 24, 1), "chain");
}

TEST_F(HalfPrecision, WeightsMayHaveAnyMagnitude) {
  for (const float limit : {1e-20F, 1e-7F, 1e6F, 1e20F})
    expect_halves(make_node(op::MatMul{}, {input({7, 150}), weights({150, 24}, limit)}), "gemm");
}

TEST_F(HalfPrecision, SumsDoNotOverflow) {
  // Integers in floats, as in a dynamically quantised model, and then the largest sums that f16 is used for.
  for (const auto& [largest, weight] : {std::pair{255.0F, 127.0F}, {14990.0F, 0.9999F}}) {
    const Port right = constant(random_tensor({300, 16}, seed_++, 0.99F * weight, weight));
    expect_halves(make_node(op::MatMul{}, {input({5, 300}, 0.99F * largest, largest), right}), "gemm", 5e-3);
  }
}

TEST_F(HalfPrecision, InputsBeyondItsRangeAreComputedInF32) {
  for (const float limit : {1e-12F, 1e-5F, 3e4F, 1e12F}) {
    for (const auto& [size, stride, kernel] :
         {std::tuple{1, 1, "gemm f16"}, {3, 2, "direct f16"}, {3, 1, "winograd 4x4 f16"}}) {
      const op::Window window{.strides = {stride, stride}};
      const Port x = input({1, 32, 18, 18}, -limit, limit);
      EXPECT_FALSE(
          compare(make_node(op::Convolution{window}, {x, weights({32, 32, size, size})}), kernel, 1e-5));
    }
  }
}

TEST_F(HalfPrecision, NotANumberSpoilsOnlyItsOwnRow) {
  const Tensor left = random_tensor({4, 65}, seed_++);
  left.data<float>()[65] = std::numeric_limits<float>::quiet_NaN();
  const Model model = take_model(make_node(op::MatMul{}, {input(left), weights({65, 32})}));
  const Tensor result = request_for(model, ComputePrecision::f16, 1).infer(values_)[0];
  for (std::size_t i = 0; i < result.size(); ++i) EXPECT_EQ(std::isnan(result.data<float>()[i]), i / 32 == 1);
}

TEST_F(HalfPrecision, ProductsOfBoxCoordinatesStayInF32) {
  EXPECT_FALSE(compare(make_node(op::MatMul{}, {input({50, 4}, 0, 1920), weights({4, 4})}), "gemm", 1e-6));
  EXPECT_FALSE(compare(convolve(input({1, 64, 5, 5}), 4, 1), "gemm", 1e-6));
}

}  // namespace
}  // namespace ocellus::test
