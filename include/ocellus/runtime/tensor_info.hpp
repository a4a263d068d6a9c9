#pragma once

#include <optional>
#include <vector>

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_API ocellus {

/// What is known about a tensor before the model runs.
struct TensorInfo {
  /// Shape inference works out the values of tensors up to this many elements.
  static constexpr std::int64_t max_inferred_elements = 64;

  ElementType type = ElementType::f32;
  PartialShape shape{};
  /// The elements, when all are known.
  Tensor value{};
  /// The elements of a small integer tensor when only some are known, such as the shape of {?,3}.
  std::vector<std::optional<std::int64_t>> partial_value{};

  static TensorInfo of(const Tensor& tensor) { return {tensor.type(), tensor.shape(), tensor}; }
  /// The elements of a small integer tensor, with an empty entry for each unknown one. Returns nullopt if the
  /// number of elements is unknown too.
  std::optional<std::vector<std::optional<std::int64_t>>> integers() const;
};

/// For example: f32{?,3}.
std::string to_string(const TensorInfo& info);

}  // namespace ocellus
