// The objects of one picture that a metric compares: those that were annotated, and those that were found.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ocellus/results.hpp"

namespace ocellus::evaluation {

struct Annotation {
  enum class Role : std::uint8_t {
    scored,
    /// COCO's crowd. Detections inside it are neither right nor wrong.
    crowd,
    /// MOTChallenge's flag 0. It need not be found, but a track on it is still a false one.
    ignored,
    /// MOTChallenge's look-alikes, such as a reflection. A detection or a track on it is not scored.
    distractor,
    /// MOTChallenge's cars, occluders and so on. They matter only as rivals of distractors for a track.
    other,
  };

  Box box;
  std::size_t label = 0;
  Role role = Role::scored;
  std::int64_t track_id = 0;
};

struct Detection {
  Box box;
  std::size_t label = 0;
  float confidence = 0;
  std::int64_t track_id = 0;
};

/// These work in double precision, as the reference tools do, so that an IoU of exactly 0.5 is a match.
inline double area_of(const Box& box) {
  return box.empty() ? 0 : (double{box.x1} - box.x0) * (double{box.y1} - box.y0);
}

inline double iou_of(const Box& a, const Box& b) {
  const double shared = area_of(intersection(a, b));
  return shared > 0 ? shared / (area_of(a) + area_of(b) - shared) : 0;
}

/// A quotient that is 0 where there is nothing to divide by.
inline double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace ocellus::evaluation
