#include "ocellus/runtime/tensor_info.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {

std::optional<std::vector<std::optional<std::int64_t>>> TensorInfo::integers() const {
  using Entries = std::vector<std::optional<std::int64_t>>;
  if (value) {
    const auto known = value.to_vector<std::int64_t>();
    return Entries(known.begin(), known.end());
  }
  if (!partial_value.empty()) return partial_value;
  if (!shape.is_static()) return std::nullopt;
  const std::int64_t count = element_count(shape.to_shape());
  if (count > max_inferred_elements) return std::nullopt;
  return Entries(static_cast<std::size_t>(count));
}

std::string to_string(const TensorInfo& info) { return message("{}{}", info.type, info.shape); }

}  // namespace ocellus
