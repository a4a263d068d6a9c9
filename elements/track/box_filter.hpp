#pragma once

#include <array>

#include "elements/track/tuning.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// A Kalman filter for a box that moves and grows at nearly constant rates.
class BoxFilter {
 public:
  static constexpr int dimensions = 7;

  BoxFilter(const Box& box, const MotionNoise& noise);

  void advance(double seconds);
  /// Multiplies the rates of moving and growing.
  void slow_down(double factor);
  /// `doubt` multiplies the detector's usual errors.
  void correct(const Box& box, double doubt);

  Box box() const;
  /// The longer side.
  double size() const;
  /// The log of the density, in sizes of the object and up to a constant, with which a detector gives this
  /// box.
  double log_likelihood(const Box& box) const;

 private:
  MotionNoise noise_;
  /// Plain arrays keep Eigen out of this header.
  std::array<double, dimensions> mean_{};
  std::array<double, std::size_t{dimensions} * dimensions> covariance_{};
};

}  // namespace ocellus
