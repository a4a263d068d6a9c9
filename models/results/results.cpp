#include "ocellus/results.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "models/results/editing.hpp"

namespace ocellus {
namespace {

/// The scaling and translation that map one box onto another.
struct BoxTransform {
  Box from;
  Box to;

  Point operator()(Point point) const {
    return {to.x0 + (point.x - from.x0) * to.width() / from.width(),
            to.y0 + (point.y - from.y0) * to.height() / from.height()};
  }
  Box operator()(const Box& box) const {
    const Point start = (*this)(Point{box.x0, box.y0});
    const Point end = (*this)(Point{box.x1, box.y1});
    return {start.x, start.y, end.x, end.y};
  }
};

/// Non-uniform scaling turns a rotated box into a parallelogram. This approximates it by the rectangle that
/// has the same first edge and the same area.
void transform_rotated(Object& object, const BoxTransform& transform) {
  const auto corners = object.corners();
  const Point start = transform(corners[0]);
  const Point end = transform(corners[1]);
  const float width = std::hypot(end.x - start.x, end.y - start.y);
  const Box upright = transform(object.box);
  object.box = Box::around(upright.center(), width, upright.area() / width);
  const float turn = std::atan2(end.y - start.y, end.x - start.x) - object.rotation;
  object.rotation += std::remainder(turn, 2 * std::numbers::pi_v<float>);
}

int nearest_pixel(float position) {
  constexpr float limit = 1 << 29;
  return static_cast<int>(std::lround(std::fmin(std::fmax(position, -limit), limit)));
}

}  // namespace

Box Box::around(Point center, float width, float height) {
  return {center.x - width / 2, center.y - height / 2, center.x + width / 2, center.y + height / 2};
}

Box Box::of(const PixelRect& rect) {
  return {static_cast<float>(rect.x), static_cast<float>(rect.y), static_cast<float>(rect.x + rect.width),
          static_cast<float>(rect.y + rect.height)};
}

PixelRect Box::rounded() const {
  const int left = nearest_pixel(x0);
  const int top = nearest_pixel(y0);
  return {left, top, std::max(nearest_pixel(x1) - left, 0), std::max(nearest_pixel(y1) - top, 0)};
}

Box intersection(const Box& a, const Box& b) {
  return {std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
}

float iou(const Box& a, const Box& b) {
  const float shared = intersection(a, b).area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

const Attribute* Description::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void update(Description& description, Description newer) {
  std::erase_if(description.attributes,
                [&](const Attribute& old) { return newer.attribute(old.name) != nullptr; });
  std::ranges::move(newer.attributes, std::back_inserter(description.attributes));
  if (!newer.keypoints.empty()) {
    description.keypoints = std::move(newer.keypoints);
    description.skeleton = std::move(newer.skeleton);
  }
  if (newer.mask) description.mask = std::move(newer.mask);
}

void follow(Description& description, const Box& from, const Box& to) {
  if (from.empty()) return;
  const BoxTransform transform{from, to};
  for (Keypoint& keypoint : description.keypoints) keypoint.position = transform(keypoint.position);
  description.mask.area = transform(description.mask.area);
}

std::array<Point, 4> Object::corners() const {
  const Point center = box.center();
  const float cosine = std::cos(rotation);
  const float sine = std::sin(rotation);
  const auto corner = [&](float x, float y) {
    return Point{center.x + x * cosine - y * sine, center.y + x * sine + y * cosine};
  };
  const float x = box.width() / 2;
  const float y = box.height() / 2;
  return {corner(-x, -y), corner(x, -y), corner(x, y), corner(-x, y)};
}

Box Object::bounds() const {
  if (rotation == 0) return box;
  const float cosine = std::abs(std::cos(rotation));
  const float sine = std::abs(std::sin(rotation));
  return Box::around(box.center(), box.width() * cosine + box.height() * sine,
                     box.width() * sine + box.height() * cosine);
}

void follow(Object& object, const Box& from, const Box& to) {
  if (from.empty()) return;
  const BoxTransform transform{from, to};
  if (object.rotation == 0 || object.box.empty()) {
    object.box = transform(object.box);
  } else {
    transform_rotated(object, transform);
  }
  follow(object.description, from, to);
}

Zone::Count Zone::total() const {
  Count sum;
  for (const auto& [label, count] : counts) sum = {sum.in + count.in, sum.out + count.out};
  return sum;
}

Object& FrameResults::add(Object object) {
  object.region_id = 1;
  for (const Object& other : objects) object.region_id = std::max(object.region_id, other.region_id + 1);
  return objects.emplace_back(std::move(object));
}

Object* FrameResults::find(int region_id) {
  const auto found = std::ranges::find(objects, region_id, &Object::region_id);
  return found == objects.end() ? nullptr : &*found;
}

const Object* FrameResults::find(int region_id) const {
  const auto found = std::ranges::find(objects, region_id, &Object::region_id);
  return found == objects.end() ? nullptr : &*found;
}

void FrameResults::scale_to(int new_width, int new_height) {
  const BoxTransform transform{
      Box::of({0, 0, std::exchange(width, new_width), std::exchange(height, new_height)}),
      Box::of({0, 0, new_width, new_height})};
  if (transform.from.empty() || transform.from == transform.to) return;
  for (Object& object : objects) follow(object, transform.from, transform.to);
  follow(description, transform.from, transform.to);
  for (Zone& zone : zones) std::ranges::transform(zone.points, zone.points.begin(), transform);
  for (RegionTensors& region : tensors) {
    region.placement.source = transform(Box::of(region.placement.source)).rounded();
  }
}

}  // namespace ocellus
