#include "ocellus/results.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/results/editing.hpp"
#include "models/results/transform.hpp"

namespace ocellus {
namespace {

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
  apply_to(Transform::between(from, to), description);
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
  if (!from.empty()) apply_to(Transform::between(from, to), object);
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
  apply_to(Transform::between(Box::of({0, 0, width, height}), Box::of({0, 0, new_width, new_height})), *this,
           new_width, new_height);
}

}  // namespace ocellus
