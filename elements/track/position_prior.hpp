// Where to look for an object that has been hidden for longer than the Kalman filter can predict.
#pragma once

#include "elements/track/tuning.hpp"
#include "models/results/transform.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// An object that was at rest is expected in the same place, however long it was hidden. A moving one is
/// expected either where it disappeared, or where its last velocity has taken it.
class PositionPrior {
 public:
  PositionPrior(const Box& first, const RecoveryTuning& tuning)
      : tuning_(tuning), place_(first), last_(first) {}

  /// Records a detection, `seconds` after the previous one. The velocity is in pixels per second.
  void note(const Box& box, Point velocity, double seconds);
  /// Maps the state to new pixel coordinates.
  void follow(const Transform& transform);

  bool is_at_rest() const { return seconds_in_place_ >= tuning_.rest_seconds; }
  /// How well a detection, `seconds` after the last one, fits the object: from 0 to 1, like an IoU.
  double fit(const Box& box, double seconds) const;
  /// A region that holds the centre of every box whose fit is above 0.5.
  Box reach(double seconds) const;

 private:
  /// True if the box could be what is visible of the resting object while something covers the remainder.
  bool is_visible_part(const Box& box) const;
  Point extrapolated_center(double seconds) const;
  /// How far from the extrapolated centre the object may be.
  float path_tolerance(double seconds) const;

  RecoveryTuning tuning_;
  /// The mean of the boxes since the object came to this place, and their number.
  Box place_;
  float boxes_in_place_ = 1;
  double seconds_in_place_ = 0;
  Box last_;
  Point velocity_;
};

/// The smallest box that holds both.
Box enclosing(const Box& a, const Box& b);

}  // namespace ocellus
