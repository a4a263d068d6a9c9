#include "elements/track/box_filter.hpp"

#include <Eigen/Core>
#include <cmath>

namespace ocellus {
namespace {

/// Indices into the state vector. A detector measures the first four. The sides are stored as logarithms, so
/// that they stay positive. `zoom` is the rate at which both logarithms grow.
enum Index : std::uint8_t { x, y, log_width, log_height, x_speed, y_speed, zoom };

using State = Eigen::Matrix<double, BoxFilter::dimensions, 1>;
using Covariance = Eigen::Matrix<double, BoxFilter::dimensions, BoxFilter::dimensions>;
using Measurement = Eigen::Array4d;

double square(double value) { return value * value; }

Measurement measurement_of(const Box& box) {
  return {box.center().x, box.center().y, std::log(box.width()), std::log(box.height())};
}

Measurement variance_of(double center, double side) {
  return Measurement(center, center, side, side).square();
}

Measurement detector_variance(const MotionNoise& noise, double size) {
  return variance_of(noise.center * size, noise.side);
}

/// The variance of the difference between a detection and the prediction. It is needed for every pair of a
/// track and a nearby detection, so it ignores the small covariance between the width and the height.
Measurement innovation_variance(const double* covariance, const MotionNoise& noise, double size) {
  return Covariance::Map(covariance).diagonal().head<4>().array() + detector_variance(noise, size);
}

/// The log-determinant of the diagonal covariance, with positions measured in units of `size`.
double log_spread(const Measurement& variance, double size) {
  return std::log((variance / variance_of(size, 1)).prod());
}

}  // namespace

BoxFilter::BoxFilter(const Box& box, const MotionNoise& noise) : noise_(noise) {
  State::Map(mean_.data()).head<4>() = measurement_of(box);
  auto variance = Covariance::Map(covariance_.data()).diagonal();
  variance.head<4>() = detector_variance(noise_, size());
  variance[x_speed] = variance[y_speed] = square(noise_.initial_speed * size());
  variance[zoom] = square(noise_.initial_zoom);
}

double BoxFilter::size() const { return std::exp(std::max(mean_[log_width], mean_[log_height])); }

Box BoxFilter::box() const {
  const Eigen::Vector4f mean = Eigen::Vector4d::Map(mean_.data()).cast<float>();
  return Box::around({mean[x], mean[y]}, std::exp(mean[log_width]), std::exp(mean[log_height]));
}

Point BoxFilter::velocity() const {
  return {static_cast<float>(mean_[x_speed]), static_cast<float>(mean_[y_speed])};
}

void BoxFilter::follow(const Transform& transform) {
  if (transform.reorients()) {
    *this = BoxFilter(transform(box()), noise_);
    return;
  }
  State scales = State::Ones();
  scales[x] = scales[x_speed] = transform.scale_x;
  scales[y] = scales[y_speed] = transform.scale_y;
  auto mean = State::Map(mean_.data());
  mean = mean.cwiseProduct(scales);
  mean[x] += transform.shift_x;
  mean[y] += transform.shift_y;
  mean[log_width] += std::log(scales[x]);
  mean[log_height] += std::log(scales[y]);
  auto covariance = Covariance::Map(covariance_.data());
  covariance = covariance.cwiseProduct(scales * scales.transpose());
}

void BoxFilter::advance(double seconds) {
  auto mean = State::Map(mean_.data());
  auto covariance = Covariance::Map(covariance_.data());
  Covariance rates = Covariance::Zero();
  rates(x, x_speed) = rates(y, y_speed) = rates(log_width, zoom) = rates(log_height, zoom) = 1;
  Covariance noise = Covariance::Zero();
  noise.diagonal().head<4>() = variance_of(noise_.center_drift * size(), noise_.side_drift);
  noise(x_speed, x_speed) = noise(y_speed, y_speed) =
      square(noise_.acceleration * size()) +
      square(noise_.turning * std::hypot(mean[x_speed], mean[y_speed]));
  noise(zoom, zoom) = square(noise_.zoom_change);

  // The white noise is integrated exactly, so that ten short steps add the same uncertainty as one long one.
  const Covariance step = Covariance::Identity() + rates * seconds;
  const Covariance carried = rates.lazyProduct(noise);
  const Covariance stepped = step.lazyProduct(covariance);
  mean = (step * mean).eval();
  covariance = stepped.lazyProduct(step.transpose()) + noise * seconds +
               (carried + carried.transpose()) * (square(seconds) / 2) +
               carried.lazyProduct(rates.transpose()) * (std::pow(seconds, 3) / 3);
}

void BoxFilter::slow_down(double factor) { State::Map(mean_.data()).tail<3>() *= factor; }

void BoxFilter::correct(const Box& box, double noise_scale) {
  auto mean = State::Map(mean_.data());
  auto covariance = Covariance::Map(covariance_.data());
  const Measurement measured = measurement_of(box);
  const Measurement variance = detector_variance(noise_, size()) * square(noise_scale);
  // The four measurement errors are independent, so sequential scalar updates avoid a matrix inversion.
  for (int i = 0; i < 4; ++i) {
    const State gain = covariance.col(i) / (covariance(i, i) + variance[i]);
    mean += gain * (measured[i] - mean[i]);
    covariance -= (gain * covariance.row(i)).eval();
  }
}

double BoxFilter::log_likelihood(const Box& box) const {
  const Measurement variance = innovation_variance(covariance_.data(), noise_, size());
  const double distance = ((measurement_of(box) - Measurement::Map(mean_.data())).square() / variance).sum();
  return -(log_spread(variance, size()) +
           (noise_.degrees_of_freedom + 4) * std::log1p(distance / noise_.degrees_of_freedom)) /
         2;
}

Box BoxFilter::likely_centers(double minimum) const {
  // This solves log_likelihood() for the distance, and assumes that all of it is along one axis.
  const Measurement variance = innovation_variance(covariance_.data(), noise_, size());
  const double exponent = -(2 * minimum + log_spread(variance, size())) / (noise_.degrees_of_freedom + 4);
  const double distance = noise_.degrees_of_freedom * std::expm1(std::max(exponent, 0.0));
  const Eigen::Array2f sides = (2 * (distance * variance.head<2>()).sqrt()).cast<float>();
  return Box::around({static_cast<float>(mean_[x]), static_cast<float>(mean_[y])}, sides[x], sides[y]);
}

}  // namespace ocellus
