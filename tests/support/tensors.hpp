// Assertions on tensors and errors.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus::test {

inline Tensor floats(Shape shape, const std::vector<float>& values) {
  return Tensor::of(std::move(shape), values);
}
/// Uniform f32, the same for the same seed.
Tensor random_tensor(Shape shape, unsigned seed, float low = -1, float high = 1);

/// Same type and shape, and each element within `tolerance` of (1 + |expected|).
testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
/// `work` throws an Error whose message holds every part.
testing::AssertionResult fails_with(const std::function<void()>& work,
                                    std::initializer_list<std::string_view> parts);

}  // namespace ocellus::test
