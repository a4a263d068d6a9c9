// Average precision by COCO's protocol for boxes (https://cocodataset.org/#detection-eval), and F1.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "tools/evaluation/objects.hpp"

namespace ocellus::evaluation {

/// The highest precision that is reached with a recall of at least 0, 0.01, ..., 1.
using PrecisionCurve = std::array<double, 101>;

struct AveragePrecision {
  /// The mean over the IoU thresholds 0.5, 0.55, ..., 0.95, and the values at two of them.
  double ap = 0;
  double ap50 = 0;
  double ap75 = 0;
  /// At an IoU of 0.5.
  PrecisionCurve curve{};
};

struct ClassScores {
  std::int64_t objects = 0;
  /// Empty if the class has no object.
  std::optional<AveragePrecision> precision;
};

/// What a confidence threshold gives at an IoU of 0.5, over all the objects of all the classes that have any.
struct OperatingPoint {
  double threshold = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

struct DetectionScores {
  std::vector<ClassScores> classes;
  /// The mean over the classes that have objects.
  AveragePrecision mean;
  OperatingPoint at_threshold;
  /// The threshold with the highest F1. Empty if no detection is right.
  std::optional<OperatingPoint> best;
};

/// Matches each picture as it comes, and keeps 12 bytes for each detection.
class DetectionMetrics {
 public:
  explicit DetectionMetrics(std::size_t classes) : classes_(classes) {}

  /// Pictures may come in any order. Of detections with the same confidence, those with a lower `picture`
  /// number rank first.
  void add(std::size_t picture, std::span<const Annotation> truth, std::vector<Detection> found);
  DetectionScores scores(double threshold);

 private:
  /// Each mask has a bit for each IoU threshold.
  struct Outcome {
    float confidence = 0;
    std::uint32_t picture = 0;
    std::uint16_t right = 0;
    std::uint16_t ignored = 0;
  };

  struct Class {
    std::int64_t objects = 0;
    std::vector<Outcome> outcomes;
  };

  static void match(std::size_t picture, std::span<const Annotation> truth, std::span<const Detection> found,
                    std::vector<Outcome>& outcomes);
  static PrecisionCurve curve_of(const Class& ranked, unsigned level);
  void add_operating_points(double threshold, DetectionScores& scores) const;

  std::vector<Class> classes_;
};

}  // namespace ocellus::evaluation
