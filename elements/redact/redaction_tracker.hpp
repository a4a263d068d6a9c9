// Where the objects to be hidden may be, on frames that show them and on those that do not.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

struct HidingRules {
  /// The labels to hide; empty for all.
  std::vector<std::string> classes;
  /// The share of an object's size that is added beyond each of its edges.
  double margin = 0.1;
  /// For how many seconds what a detector saw is relied on.
  double hold = 1;
};

class Sightings {
 public:
  explicit Sightings(HidingRules rules) : rules_(std::move(rules)) {}

  /// Takes the next frame, `seconds` after the last, and gives the boxes to cover. That is the whole frame
  /// if nothing is known about it.
  std::vector<Box> update(const FrameResults& frame, double seconds, bool restarts);

 private:
  struct Sighting {
    Box box;
    std::int64_t track_id = 0;
    /// In pixels a second.
    double speed = 0;
    double age = 0;
  };

  bool hides(const Object& object) const;
  /// Takes the earlier sighting of the same object, if there is one, out of the list.
  Sighting renew(const Object& object);
  Box cover_for(const Sighting& sighting) const;

  HidingRules rules_;
  std::vector<Sighting> sightings_;
  Box frame_;
  /// Seconds since a frame was searched; nothing before the first.
  std::optional<double> since_search_;
};

}  // namespace ocellus
