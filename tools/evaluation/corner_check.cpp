#include "tools/evaluation/corner_check.hpp"

#include "runtime/core/check.hpp"

namespace ocellus::evaluation {

void CornerCheck::add(std::span<const Annotation> objects, int width, int height) {
  const Box picture = Box::of({0, 0, width, height});
  // MOTChallenge's boxes cover the whole of a person who is partly out of view.
  const double least_inside = format_ == Truth::Format::mot ? 0.6 : 0.9;
  for (const Annotation& each : objects) {
    const Box& box = each.box;
    const Point first = format_ == Truth::Format::yolo ? box.center() : Point{box.x0, box.y0};
    ++boxes_;
    if (area_of(intersection(box, picture)) < least_inside * area_of(box)) ++overhanging_;
    if (box.width() >= first.x && box.height() >= first.y) ++ordered_;
    if (box.width() <= 1.02F * picture.x1 && box.height() <= 1.02F * picture.y1) ++fitting_;
  }
}

void CornerCheck::expect_no_corners() const {
  const bool many_overhang = overhanging_ >= 3 && 10 * overhanging_ >= boxes_;
  const bool suit_corners = 100 * ordered_ >= 98 * boxes_ && 10 * fitting_ >= 8 * boxes_;
  check(!many_overhang || !suit_corners,
        "{} of the truth's {} boxes run outside their picture, and seem to be corners, x1, y1, x2, y2; "
        "expected {}, the width and the height",
        overhanging_, boxes_, format_ == Truth::Format::yolo ? "the centre's x and y" : "the left, the top");
}

}  // namespace ocellus::evaluation
