#include "models/decoders/overlap.hpp"

#include <algorithm>
#include <cmath>

#include "ocellus/decoder.hpp"

namespace ocellus {
namespace {

/// Bounds the quadratic work when a threshold is very low.
constexpr std::size_t max_candidates = 30'000;

/// The mean and covariance of a uniform density over a rotated box.
struct Gaussian {
  Point mean;
  double xx;
  double yy;
  double xy;

  static Gaussian of(const Candidate& candidate) {
    const double along = std::pow(candidate.box.width(), 2) / 12;
    const double across = std::pow(candidate.box.height(), 2) / 12;
    const double cosine = std::cos(candidate.rotation);
    const double sine = std::sin(candidate.rotation);
    return {candidate.box.center(), along * cosine * cosine + across * sine * sine,
            along * sine * sine + across * cosine * cosine, (along - across) * cosine * sine};
  }
  double determinant() const { return xx * yy - xy * xy; }
};

/// ProbIoU: 1 minus the Hellinger distance, which is computed from the Bhattacharyya distance.
double gaussian_overlap(const Gaussian& a, const Gaussian& b) {
  const Gaussian average{{}, (a.xx + b.xx) / 2, (a.yy + b.yy) / 2, (a.xy + b.xy) / 2};
  const double dx = a.mean.x - b.mean.x;
  const double dy = a.mean.y - b.mean.y;
  const double mean_term =
      (average.yy * dx * dx - 2 * average.xy * dx * dy + average.xx * dy * dy) / average.determinant();
  const double covariance_term =
      std::log(average.determinant() / std::sqrt(a.determinant() * b.determinant()));
  return 1 - std::sqrt(std::max(0.0, 1 - std::exp(-mean_term / 8 - covariance_term / 2)));
}

}  // namespace

void keep_most_confident(std::vector<Candidate>& candidates, std::size_t max_count) {
  std::ranges::sort(candidates, {}, [](const Candidate& one) { return std::pair(-one.confidence, one.row); });
  if (candidates.size() > max_count) candidates.resize(max_count);
}

void suppress_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t max_count,
                       bool across_classes) {
  keep_most_confident(candidates, max_candidates);
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    if (kept.size() == max_count) break;
    const auto suppresses = [&](const Candidate& other) {
      return (across_classes || other.label == candidate.label) && iou(other.box, candidate.box) > limit;
    };
    if (std::ranges::none_of(kept, suppresses)) kept.push_back(candidate);
  }
  candidates = std::move(kept);
}

void suppress_overlaps(std::vector<Object>& objects, float limit) {
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const Object& object = objects[i];
    if (std::isnan(object.confidence)) continue;
    candidates.push_back({object.bounds(), object.confidence, static_cast<std::size_t>(object.label_id), i});
  }
  suppress_overlaps(candidates, limit, candidates.size());
  std::vector<Object> kept;
  for (const Candidate& candidate : candidates) kept.push_back(std::move(objects[candidate.row]));
  objects = std::move(kept);
}

void suppress_rotated_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t max_count,
                               bool across_classes) {
  keep_most_confident(candidates, max_candidates);
  std::vector<Gaussian> gaussians;
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    if (kept.size() == max_count) break;
    const Gaussian gaussian = Gaussian::of(candidate);
    bool suppressed = false;
    for (std::size_t i = 0; i < gaussians.size() && !suppressed; ++i) {
      suppressed = (across_classes || candidates[i].label == candidate.label) &&
                   gaussian_overlap(gaussians[i], gaussian) > limit;
    }
    gaussians.push_back(gaussian);
    if (!suppressed) kept.push_back(candidate);
  }
  candidates = std::move(kept);
}

}  // namespace ocellus
