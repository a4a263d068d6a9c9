#include "tools/evaluation/detection_metrics.hpp"

#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "runtime/core/sorting.hpp"

namespace ocellus::evaluation {
namespace {

constexpr unsigned iou_levels = 10;
/// The limit is for each class in each picture.
constexpr std::size_t max_detections = 100;

/// This and the recall of a curve's point are rounded as numpy.linspace() rounds them in pycocotools.
double iou_at(unsigned level) { return level * ((0.95 - 0.5) / (iou_levels - 1)) + 0.5; }
double recall_at(std::size_t point) { return static_cast<double>(point) * 0.01; }

bool is_scored(const Annotation& annotation) { return annotation.role == Annotation::Role::scored; }

/// A detection is compared with a crowd by how much of it lies inside.
double fit_of(const Detection& detection, const Annotation& annotation) {
  if (annotation.role != Annotation::Role::crowd) return iou_of(detection.box, annotation.box);
  return ratio(area_of(intersection(detection.box, annotation.box)), area_of(detection.box));
}

double mean_of(const PrecisionCurve& curve) {
  return std::accumulate(curve.begin(), curve.end(), 0.0) / static_cast<double>(curve.size());
}

void add_share(const AveragePrecision& part, double share, AveragePrecision& sum) {
  sum.ap += share * part.ap;
  sum.ap50 += share * part.ap50;
  sum.ap75 += share * part.ap75;
  for (std::size_t i = 0; i < sum.curve.size(); ++i) sum.curve[i] += share * part.curve[i];
}

/// A number between two confidences that is short to type.
double threshold_between(double dropped, double kept) {
  const double middle = (dropped + kept) / 2;
  for (const double scale : {1e2, 1e3, 1e4, 1e5, 1e6}) {
    const auto rounded = static_cast<float>(std::round(middle * scale) / scale);
    if (rounded > dropped && rounded < kept) return std::round(middle * scale) / scale;
  }
  return dropped;
}

}  // namespace

void DetectionMetrics::add(std::size_t picture, std::span<const Annotation> truth,
                           std::vector<Detection> found) {
  std::vector<Annotation> sorted;
  for (const Annotation& annotation : truth) {
    if (annotation.role != Annotation::Role::other) sorted.push_back(annotation);
    if (is_scored(annotation)) ++classes_.at(annotation.label).objects;
  }
  sort_stably_by(sorted, [](const Annotation& each) { return std::pair(each.label, !is_scored(each)); });
  sort_stably_by(found, [](const Detection& each) { return std::pair(each.label, -each.confidence); });
  for (auto first = found.begin(); first != found.end();) {
    const std::size_t label = first->label;
    const auto last = std::ranges::upper_bound(found, label, {}, &Detection::label);
    const std::span<const Detection> detections(first, last);
    match(picture, std::ranges::equal_range(sorted, label, {}, &Annotation::label),
          detections.first(std::min(detections.size(), max_detections)), classes_.at(label).outcomes);
    first = last;
  }
}

/// Each detection, the most confident first, takes the free annotation that it fits best. The scored
/// annotations come first in `truth`, and the others count only if none of those fits.
void DetectionMetrics::match(std::size_t picture, std::span<const Annotation> truth,
                             std::span<const Detection> found, std::vector<Outcome>& outcomes) {
  std::vector<std::uint16_t> taken(truth.size());
  std::vector<double> fits(truth.size());
  for (const Detection& detection : found) {
    for (std::size_t i = 0; i < truth.size(); ++i) fits[i] = fit_of(detection, truth[i]);
    Outcome outcome{detection.confidence, static_cast<std::uint32_t>(picture)};
    for (unsigned level = 0; level < iou_levels; ++level) {
      const auto bit = static_cast<std::uint16_t>(1U << level);
      std::optional<std::size_t> best;
      double needed = iou_at(level);
      for (std::size_t i = 0; i < truth.size(); ++i) {
        if (best && is_scored(truth[*best]) && !is_scored(truth[i])) break;
        if (fits[i] < needed || (taken[i] & bit) != 0) continue;
        needed = fits[i];
        best = i;
      }
      if (!best) continue;
      if (truth[*best].role != Annotation::Role::crowd) taken[*best] |= bit;
      (is_scored(truth[*best]) ? outcome.right : outcome.ignored) |= bit;
    }
    outcomes.push_back(outcome);
  }
}

PrecisionCurve DetectionMetrics::curve_of(const Class& ranked, unsigned level) {
  PrecisionCurve curve{};
  const unsigned bit = 1U << level;
  double right = 0;
  double counted = 0;
  std::size_t point = 0;
  for (const Outcome& outcome : ranked.outcomes) {
    if ((outcome.ignored & bit) != 0) continue;
    ++counted;
    if ((outcome.right & bit) == 0) continue;
    ++right;
    const double recall = right / static_cast<double>(ranked.objects);
    while (point + 1 < curve.size() && recall_at(point + 1) <= recall) ++point;
    curve[point] = std::max(curve[point], right / counted);
  }
  for (std::size_t i = curve.size() - 1; i > 0; --i) curve[i - 1] = std::max(curve[i - 1], curve[i]);
  return curve;
}

DetectionScores DetectionMetrics::scores(double threshold) {
  DetectionScores scores;
  const auto with_objects = static_cast<double>(
      std::ranges::count_if(classes_, [](const Class& each) { return each.objects > 0; }));
  for (Class& each : classes_) {
    ClassScores& own = scores.classes.emplace_back(ClassScores{each.objects});
    if (each.objects == 0) continue;
    sort_stably_by(each.outcomes, [](const Outcome& one) { return std::pair(-one.confidence, one.picture); });
    AveragePrecision precision{.curve = curve_of(each, 0)};
    for (unsigned level = 0; level < iou_levels; ++level) {
      const double ap = mean_of(curve_of(each, level));
      precision.ap += ap / iou_levels;
      if (level == 0) precision.ap50 = ap;
      if (level == 5) precision.ap75 = ap;
    }
    own.precision = precision;
    add_share(precision, 1 / with_objects, scores.mean);
  }
  add_operating_points(threshold, scores);
  return scores;
}

void DetectionMetrics::add_operating_points(double threshold, DetectionScores& scores) const {
  std::vector<Outcome> all;
  double objects = 0;
  for (const Class& each : classes_) {
    if (each.objects == 0) continue;
    objects += static_cast<double>(each.objects);
    std::ranges::copy_if(each.outcomes, std::back_inserter(all),
                         [](const Outcome& outcome) { return (outcome.ignored & 1U) == 0; });
  }
  std::ranges::sort(all, std::greater(), &Outcome::confidence);
  scores.at_threshold = {threshold};
  double right = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    right += all[i].right & 1U;
    const float kept = all[i].confidence;
    const float dropped = i + 1 < all.size() ? all[i + 1].confidence : 0;
    if (kept == dropped) continue;
    const auto counted = static_cast<double>(i + 1);
    OperatingPoint point{threshold, right / counted, right / objects, 2 * right / (counted + objects)};
    if (kept > static_cast<float>(threshold)) scores.at_threshold = point;
    if (point.f1 <= (scores.best ? scores.best->f1 : 0)) continue;
    point.threshold = threshold_between(dropped, kept);
    scores.best = point;
  }
}

}  // namespace ocellus::evaluation
