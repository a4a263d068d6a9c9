#include "models/results/validation.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {

void expect_consistent(const Description& description) {
  if (const Mask& mask = description.mask) {
    check(std::min(mask.width, mask.height) > 0 &&
              std::ssize(*mask.cells) == std::int64_t{mask.width} * mask.height,
          "expected a mask with {}x{} cells, found {}", mask.width, mask.height, mask.cells->size());
  }
  if (!description.skeleton) return;
  for (const auto& [from, to] : description.skeleton->limbs) {
    check(std::max(from, to) < description.keypoints.size(),
          "a limb joins the keypoints {} and {}, but there are {}", from, to, description.keypoints.size());
  }
}

bool is_finite(const Object& object) {
  return std::isfinite(object.box.width() * object.box.height() + object.confidence + object.rotation);
}

}  // namespace ocellus
