#include "elements/meta/redactions.hpp"

#include <algorithm>

#include "elements/support/video/polygons.hpp"

namespace ocellus {

std::set<int> Redactions::hidden_regions(const FrameResults& results, const Geometry& geometry) const {
  const auto is_covered = [&](const Object& object) {
    return covers_whole_frame || covers_every_class || classes.contains(object.label) ||
           std::ranges::any_of(areas, [&](const Zone& area) {
             return contains(area.points, geometry.to_normalised(object.box.center()));
           });
  };
  std::set<int> hidden;
  for (const Object& object : results.objects) {
    if (is_covered(object)) hidden.insert(object.region_id);
  }
  // A child may be listed before its parent.
  for (std::size_t known = 0; known != hidden.size();) {
    known = hidden.size();
    for (const Object& object : results.objects) {
      if (object.parent_id != 0 && hidden.contains(object.parent_id)) hidden.insert(object.region_id);
    }
  }
  return hidden;
}

}  // namespace ocellus
