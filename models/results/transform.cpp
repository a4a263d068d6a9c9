#include "models/results/transform.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace ocellus {
namespace {

/// Non-uniform scaling turns a rotated box into a parallelogram. This approximates it by the rectangle that
/// has the same first edge and the same area.
void transform_rotated(const Transform& transform, Object& object) {
  constexpr float full_turn = 2 * std::numbers::pi_v<float>;
  const auto corners = object.corners();
  Point start = transform(corners[0]);
  Point end = transform(corners[1]);
  // The corners run clockwise, and a mirror reverses that.
  if (transform.mirrors()) std::swap(start, end);
  const float width = std::hypot(end.x - start.x, end.y - start.y);
  const Box upright = transform(object.box);
  object.box = Box::around(upright.center(), width, upright.area() / width);
  const float angle = std::atan2(end.y - start.y, end.x - start.x);
  object.rotation =
      transform.reorients() ? angle : object.rotation + std::remainder(angle - object.rotation, full_turn);
}

void reorient_cells(const Transform& transform, Mask& mask) {
  if (transform.transposes) std::swap(mask.width, mask.height);
  const auto width = static_cast<std::size_t>(mask.width);
  const auto height = static_cast<std::size_t>(mask.height);
  std::vector<std::uint8_t> cells;
  cells.reserve(mask.cells->size());
  for (std::size_t row = 0; row < height; ++row) {
    const std::size_t y = transform.scale_y < 0 ? height - 1 - row : row;
    for (std::size_t column = 0; column < width; ++column) {
      const std::size_t x = transform.scale_x < 0 ? width - 1 - column : column;
      cells.push_back(mask.cells->at(transform.transposes ? x * height + y : y * width + x));
    }
  }
  mask.cells = std::make_shared<const std::vector<std::uint8_t>>(std::move(cells));
}

}  // namespace

Transform Transform::between(const Box& from, const Box& to) {
  if (from.empty()) return {};
  const double x = double{to.width()} / from.width();
  const double y = double{to.height()} / from.height();
  return {.scale_x = x, .scale_y = y, .shift_x = to.x0 - from.x0 * x, .shift_y = to.y0 - from.y0 * y};
}

Point Transform::operator()(Point point) const {
  if (transposes) std::swap(point.x, point.y);
  return {static_cast<float>(point.x * scale_x + shift_x), static_cast<float>(point.y * scale_y + shift_y)};
}

Box Transform::operator()(const Box& box) const {
  Point start = (*this)(Point{box.x0, box.y0});
  Point end = (*this)(Point{box.x1, box.y1});
  if (scale_x < 0) std::swap(start.x, end.x);
  if (scale_y < 0) std::swap(start.y, end.y);
  return {start.x, start.y, end.x, end.y};
}

Transform Transform::then(const Transform& next) const {
  const Transform first =
      next.transposes ? Transform{!transposes, scale_y, scale_x, shift_y, shift_x} : *this;
  return {first.transposes, first.scale_x * next.scale_x, first.scale_y * next.scale_y,
          first.shift_x * next.scale_x + next.shift_x, first.shift_y * next.scale_y + next.shift_y};
}

Transform Transform::inverse() const {
  const Transform unscale{false, 1 / scale_x, 1 / scale_y, -shift_x / scale_x, -shift_y / scale_y};
  return unscale.then({.transposes = transposes});
}

void apply_to(const Transform& transform, Description& description) {
  for (Keypoint& keypoint : description.keypoints) keypoint.position = transform(keypoint.position);
  if (!description.mask.area.empty()) description.mask.area = transform(description.mask.area);
  if (description.mask && transform.reorients()) reorient_cells(transform, description.mask);
}

void apply_to(const Transform& transform, Object& object) {
  if (object.rotation == 0 || object.box.empty()) {
    object.box = transform(object.box);
  } else {
    transform_rotated(transform, object);
  }
  apply_to(transform, object.description);
}

void apply_to(const Transform& transform, Zone& zone) {
  std::ranges::transform(zone.points, zone.points.begin(), transform);
  if (zone.kind == Zone::Kind::line && transform.mirrors()) std::ranges::reverse(zone.points);
}

void apply_to(const Transform& transform, FrameResults& results, int width, int height) {
  results.width = width;
  results.height = height;
  if (transform == Transform()) return;
  for (Object& object : results.objects) apply_to(transform, object);
  apply_to(transform, results.description);
  for (Zone& zone : results.zones) apply_to(transform, zone);
  for (Box& block : results.computed_blocks) block = transform(block);
  for (RegionTensors& region : results.tensors) {
    region.placement.source = transform(Box::of(region.placement.source)).rounded();
  }
}

}  // namespace ocellus
