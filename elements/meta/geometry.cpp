#include "elements/meta/geometry.hpp"

namespace ocellus {
namespace {

constexpr FrameSize unit_square{1, 1};

Transform to_buffer_from(FrameSize resolution, const Geometry& geometry) {
  return Move{geometry.source, geometry.buffer, geometry.to_buffer}.starting_at(resolution);
}

}  // namespace

void Geometry::follow(const Move& move) {
  const Transform step = move.starting_at(buffer);
  buffer = move.to;
  to_buffer = to_buffer.then(step);
  clip = intersection(step(clip), buffer.box());
}

Point Geometry::to_normalised(Point position) const {
  return to_buffer_from(unit_square, *this).inverse()(position);
}

Zone Geometry::in_buffer(Zone normalised) const {
  apply_to(to_buffer_from(unit_square, *this), normalised);
  return normalised;
}

void Geometry::place(FrameResults& results) const {
  apply_to(to_buffer_from({results.width, results.height}, *this), results, buffer.width, buffer.height);
}

bool follows_detector(const FrameResults& results) {
  return results.searched || !results.analysed || !results.objects.empty() || !results.tensors.empty();
}

}  // namespace ocellus
