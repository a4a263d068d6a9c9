// The tracker's motion model.
#pragma once

#include <array>

#include "elements/track/tuning.hpp"
#include "models/results/transform.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// A Kalman filter for a box that moves and grows at nearly constant rates.
class BoxFilter {
 public:
  static constexpr int dimensions = 7;

  BoxFilter(const Box& box, const MotionNoise& noise);

  /// The prediction step.
  void advance(double seconds);
  /// Multiplies the velocity and the growth rate by `factor`.
  void slow_down(double factor);
  /// The update step. `noise_scale` multiplies the standard deviation of the measurement noise.
  void correct(const Box& box, double noise_scale);
  /// Maps the state to new pixel coordinates. A flip or a turn loses the velocity.
  void follow(const Transform& transform);

  Box box() const;
  /// In pixels per second.
  Point velocity() const;
  /// The length of the box's longer side.
  double size() const;
  /// The log-likelihood, up to a constant, that a detector reports `box` for this object. Distances are
  /// relative to the object's size.
  double log_likelihood(const Box& box) const;
  /// A region that holds the centre of every box whose log-likelihood is above `minimum`.
  Box likely_centers(double minimum) const;

 private:
  MotionNoise noise_;
  /// Plain arrays keep Eigen out of this header.
  std::array<double, dimensions> mean_{};
  std::array<double, std::size_t{dimensions} * dimensions> covariance_{};
};

}  // namespace ocellus
