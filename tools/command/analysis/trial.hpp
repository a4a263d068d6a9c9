// Runs one model on annotated pictures or an annotated video, and scores what its elements give.
#pragma once

#include "tools/command/analysis/model_steps.hpp"
#include "tools/evaluation/class_match.hpp"
#include "tools/evaluation/corner_check.hpp"
#include "tools/evaluation/detection_metrics.hpp"
#include "tools/evaluation/tracking_metrics.hpp"

namespace ocellus::command {

struct ModelScores {
  /// The MODEL argument, and a short name for tables.
  std::string model;
  std::string name;
  /// The pictures or frames that were scored, and the pictures that could not be.
  std::int64_t frames = 0;
  std::int64_t failed = 0;
  double fps = 0;
  Labels classes;
  evaluation::DetectionScores detection;
  std::optional<evaluation::TrackingScores> tracking;
};

class Trial {
 public:
  /// Reads the model, and throws unless it is a detector of the truth's classes. Only the first
  /// `max_frames` of a video are scored, unless that is 0.
  Trial(const std::string& model, const StepOptions& options, const evaluation::Truth& truth,
        const evaluation::ClassChoices& choices, int max_frames);

  /// Reports what it finds doubtful, and throws where a score would mislead.
  ModelScores run();

 private:
  void detect_in_pictures(const pipeline::Config& config);
  void track_in_video();
  /// Returns the frames a second.
  double play_video(const pipeline::Config& config, const std::string& activity,
                    const std::function<void(const FrameResults&)>& use) const;
  void score_detections(std::size_t picture, const FrameResults& results);
  void expect_boxes_in_frame(const FrameResults& frame) const;
  void report_doubts() const;

  const evaluation::Truth& truth_;
  const int max_frames_;
  const ModelSteps steps_;
  evaluation::ClassMatch classes_;
  evaluation::DetectionMetrics metrics_;
  evaluation::CornerCheck corners_;
  std::optional<float> lowest_found_;
  /// Whether a picture had too few detections for a limit on their count to have cut off the weak ones.
  bool has_sparse_picture_ = false;
  ModelScores scores_;
};

}  // namespace ocellus::command
