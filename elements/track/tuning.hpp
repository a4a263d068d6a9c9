#pragma once

namespace ocellus {

/// Standard deviations. Lengths are in sizes of the object (the longer side of its box), so they hold at any
/// distance and resolution, and times are in seconds, so they hold at any frame rate.
struct MotionNoise {
  /// A detector's error in the centre of a box, and in the logarithms of its sides.
  double center = 0.05;
  double side = 0.18;
  /// The speed of an object that has been seen once, and the rate at which it grows.
  double first_speed = 2;
  double first_zoom = 0.1;
  /// How far these two drift in a second.
  double acceleration = 0.3;
  double zoom_change = 0.1;
  /// What moves fast can also turn fast: its velocity drifts by this share of its speed as well.
  double turning = 0.3;
  /// How far the centre and the sides stray in a second from where those rates take them.
  double wander = 0.1;
  double reshaping = 0.12;
  /// The degrees of freedom of the Student's t that errors follow. Occlusions give them long tails.
  double tails = 2.5;
};

/// A pairing of a track with a detection is scored as a log-likelihood: higher is likelier.
struct TrackerTuning {
  MotionNoise motion;
  /// The score that a pairing must reach for a confident detection, and for one with no confidence at all.
  double confident_bar = -0.5;
  double doubtful_bar = 2;
  /// The same for a track and a confident detection that are both left over, when the track's course was
  /// unsure.
  double last_resort_bar = -6;
  /// Taken off for having been missed, for each second of that, for not being confirmed, and for another
  /// class.
  double missed_cost = 0.5;
  double absence_cost = 0.5;
  double unconfirmed_cost = 4;
  double class_cost = 3;
  /// Added for each unit by which the cosine of two embeddings exceeds that of a doubtful pair.
  double appearance_weight = 15;
  double doubtful_cosine = 0.5;
  /// The share of a track's appearance that each new look replaces.
  double appearance_rate = 0.1;

  /// A detection's errors grow by these multiples of its lack of confidence, and of its overlap with a track
  /// that has no detection: that box may be drawn around both.
  double doubt = 3;
  double crowding = 5;
  /// The rate at which an object that is out of sight is expected to slow down.
  double braking = 0.3;
  /// How far a reported centre lies from the filter's towards the detector's. A filter that is stiff enough
  /// to keep ids through a crossing trails behind sudden moves.
  double lead = 0.6;

  /// For an id, a track's confidences must exceed the threshold, in all, by this share of the way from it
  /// to 1.
  double proof = 0.4;
  /// Or it must travel this far: scenery that a detector half takes for an object stays where it is.
  double travel = 0.5;
};

}  // namespace ocellus
