#include "tests/support/tensors.hpp"

#include <cmath>
#include <random>

#include "runtime/core/check.hpp"

namespace ocellus::test {

Tensor random_tensor(Shape shape, unsigned seed, float low, float high) {
  Tensor tensor(ElementType::f32, std::move(shape));
  std::mt19937 generator(seed);
  std::uniform_real_distribution<float> distribution(low, high);
  for (float& value : tensor.values<float>()) value = distribution(generator);
  return tensor;
}

testing::AssertionResult close_to(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << message("expected {}, found {}", expected, actual);
  }
  const auto found = actual.to_vector<double>();
  const auto wanted = expected.to_vector<double>();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i]))) continue;
    if (std::isfinite(wanted[i]) && std::abs(found[i] - wanted[i]) <= tolerance * (1 + std::abs(wanted[i])))
      continue;
    return testing::AssertionFailure()
           << message("element {} of {}: expected {}, found {}", i, actual, wanted[i], found[i]);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult fails_with(const std::function<void()>& work,
                                    std::initializer_list<std::string_view> parts) {
  try {
    work();
  } catch (const Error& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << message("'{}' is not in: {}", part, error.what());
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "there was no error";
}

}  // namespace ocellus::test
