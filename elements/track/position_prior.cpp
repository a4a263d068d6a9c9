#include "elements/track/position_prior.hpp"

#include <algorithm>
#include <cmath>

namespace ocellus {

Box enclosing(const Box& a, const Box& b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

void PositionPrior::note(const Box& box, Point velocity, double seconds) {
  last_ = box;
  velocity_ = velocity;
  if (iou(place_, box) >= tuning_.rest_iou) {
    seconds_in_place_ += seconds;
    const float weight = 1 / ++boxes_in_place_;
    for (const auto edge : {&Box::x0, &Box::y0, &Box::x1, &Box::y1})
      place_.*edge += (box.*edge - place_.*edge) * weight;
  } else if (!is_visible_part(box)) {
    place_ = box;
    boxes_in_place_ = 1;
    seconds_in_place_ = 0;
  }
}

void PositionPrior::follow(const Transform& transform) {
  place_ = transform(place_);
  last_ = transform(last_);
  const Point origin = transform(Point());
  const Point moved = transform(velocity_);
  velocity_ = {moved.x - origin.x, moved.y - origin.y};
}

bool PositionPrior::is_visible_part(const Box& box) const {
  const float span = std::max(box.width() / place_.width(), box.height() / place_.height());
  return is_at_rest() && span >= tuning_.part_span &&
         intersection(place_, box).area() >= tuning_.part_inside * box.area();
}

Point PositionPrior::extrapolated_center(double seconds) const {
  const auto time = static_cast<float>(seconds);
  return {last_.center().x + velocity_.x * time, last_.center().y + velocity_.y * time};
}

float PositionPrior::path_tolerance(double seconds) const {
  return tuning_.path_tolerance * std::hypot(velocity_.x, velocity_.y) * static_cast<float>(seconds);
}

double PositionPrior::fit(const Box& box, double seconds) const {
  if (is_at_rest()) return std::max(iou(place_, box), is_visible_part(box) ? tuning_.part_fit : 0);
  const Point expected = extrapolated_center(seconds);
  const Point error{expected.x - box.center().x, expected.y - box.center().y};
  const float distance = std::hypot(error.x, error.y);
  const float tolerance = path_tolerance(seconds);
  const float excess = distance > tolerance ? 1 - tolerance / distance : 0;
  const Point nearest{box.center().x + error.x * excess, box.center().y + error.y * excess};
  return std::max(iou(last_, box), iou(Box::around(nearest, last_.width(), last_.height()), box));
}

Box PositionPrior::reach(double seconds) const {
  if (is_at_rest()) return place_;
  const float margins = 2 * path_tolerance(seconds);
  return enclosing(
      last_, Box::around(extrapolated_center(seconds), last_.width() + margins, last_.height() + margins));
}

}  // namespace ocellus
