// The tracker's internal parameters: the Kalman filter's noise model, and the scores used for association.
#pragma once

namespace ocellus {

/// The Kalman filter's noise, as standard deviations. Lengths are relative to the object's size (the longer
/// side of its box), so they apply at any distance and resolution. Times are in seconds, so they apply at any
/// frame rate.
struct MotionNoise {
  /// Measurement noise: a detector's error in the centre of a box, and in the logarithms of its sides.
  double center = 0.05;
  double side = 0.18;
  /// The initial uncertainty of a new track's speed and of its zoom, which is the growth rate of its box.
  double initial_speed = 2;
  double initial_zoom = 0.1;
  /// Process noise: how far the speed and the zoom drift in a second.
  double acceleration = 0.3;
  double zoom_change = 0.1;
  /// Extra drift in velocity, as a fraction of the speed, because a fast object's velocity changes more when
  /// it turns.
  double turning = 0.3;
  /// Process noise: how far the centre and the sides drift in a second from the constant-velocity prediction.
  double center_drift = 0.1;
  double side_drift = 0.12;
  /// Errors are modelled by a Student's t distribution, because occlusions give them heavy tails.
  double degrees_of_freedom = 2.5;
};

/// How an object is found again after a long absence; see PositionPrior.
struct RecoveryTuning {
  /// An object is at rest once its boxes have had this IoU with their mean for this long.
  float rest_iou = 0.7F;
  double rest_seconds = 1;
  /// A box is a visible part of a resting object if this much of it is inside the object's place, and it
  /// spans this much of the place's width or height. It then has this fit.
  float part_inside = 0.8F;
  float part_span = 0.7F;
  float part_fit = 0.6F;
  /// How far a moving object may be from its extrapolated position, as a fraction of the distance travelled.
  float path_tolerance = 0.2F;
  /// A moving object is left to the Kalman filter until it has been unseen for this long.
  double min_seconds = 1;
  /// A match gains fit_weight * (fit - min_fit). The best fit gains less than a track that is followed from
  /// frame to frame, so an object that passes over a hidden one keeps its own id.
  double min_fit = 0.5;
  double fit_weight = 8;
};

/// A match between a track and a detection is scored as a log-likelihood, so a higher score is better.
struct TrackerTuning {
  MotionNoise motion;
  RecoveryTuning recovery;
  /// The minimum score of a match with a confident detection, and with one whose confidence is 0. The minimum
  /// is interpolated between the two.
  double min_score_confident = -0.5;
  double min_score_weak = 2;
  /// The minimum score in the fallback pass, which matches the remaining confident detections with the
  /// remaining tracks whose velocity is uncertain.
  double min_score_fallback = -6;
  /// Penalties on the score: for a missed track, for each second since a missed track was detected, for an
  /// unconfirmed track, and for a detection of a different class.
  double missed_cost = 0.5;
  double absence_cost = 0.5;
  double unconfirmed_cost = 4;
  double class_cost = 3;
  /// With embeddings, the score gains appearance_weight * (cosine similarity - neutral_cosine).
  double appearance_weight = 15;
  double neutral_cosine = 0.5;
  /// The weight of each new embedding in the running mean of a track's appearance.
  double appearance_rate = 0.1;

  /// A detection's measurement noise grows by these multiples of (1 - confidence), and of its IoU with a
  /// missed track. In the second case, the box may enclose both objects.
  double low_confidence_noise = 3;
  double overlap_noise = 5;
  /// The exponential decay rate, per second, of a missed track's velocity.
  double velocity_decay = 0.3;
  /// The weight of the detected centre, against the filtered one, in the reported box. A filter that is
  /// smooth enough to keep ids when objects cross lags behind sudden moves.
  double detection_weight = 0.6;

  /// A track is confirmed, and gets an id, once the sum of (confidence - threshold) over its detections
  /// reaches this fraction of (1 - threshold).
  double confirm_evidence = 0.4;
  /// A weaker track is confirmed once it has moved this many object sizes, because false positives on the
  /// background stay still.
  double confirm_distance = 0.5;

  /// Boxes of different classes with a greater IoU than this are one object.
  float duplicate_iou = 0.7F;
  /// Above this IoU, the second box gets an id only after three frames, in case the two merely differ at
  /// first.
  float possible_duplicate_iou = 0.5F;
};

}  // namespace ocellus
