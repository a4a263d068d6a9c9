// Assertions on tensors and errors.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus::test {

inline Tensor floats(Shape shape, const std::vector<float>& values) {
  return Tensor::of(std::move(shape), values);
}
/// Uniformly distributed f32 values. The same seed gives the same values.
Tensor random_tensor(Shape shape, unsigned seed, float low = -1, float high = 1);

/// Succeeds if the types and shapes are equal, and each element differs by at most `tolerance` * (1 +
/// |expected|).
testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
/// Succeeds if `work` throws an Error whose message contains every one of `parts`.
testing::AssertionResult fails_with(const std::function<void()>& work,
                                    std::initializer_list<std::string_view> parts);

}  // namespace ocellus::test
