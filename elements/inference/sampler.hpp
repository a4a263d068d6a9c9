// Preprocessing, the stage before inference: selects the frames, objects and tiles that a model runs on, and
// converts them to input tensors.
#pragma once

#include "elements/base/frame_interval.hpp"
#include "elements/base/state_map.hpp"
#include "elements/inference/loaded_model.hpp"
#include "elements/inference/tiles.hpp"
#include "elements/meta/stream.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "runtime/serving/tensor_pool.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The part of a frame that becomes one model input. It may be the whole frame.
struct Crop {
  /// The object that is cropped, or 0 for the frame.
  int region_id = 0;
  StateKey state_key;
  /// The input's shape and format, and where the cropped pixels go in it.
  ImageInput::Plan plan;
  /// The preprocessed frames of the clip, oldest first. Empty unless the model takes video clips.
  std::vector<Tensor> clip;
  /// The object's keypoints, and where they should lie in the input. Both are empty if it is not aligned.
  std::vector<Point> keypoints;
  std::vector<Point> align_points;

  void write(GstBuffer* buffer, const GstVideoInfo& video, const Tensor& input) const;
};

/// Validated region settings, with the tile grid parsed.
struct Sampling {
  explicit Sampling(const RegionSettings& given);

  bool on_objects() const { return settings.inference_region == InferenceRegion::roi_list; }

  /// For an element that reports no objects of its own. Throws if max-objects would have nothing to limit.
  void expect_objects_to_limit() const;

  RegionSettings settings;
  TileGrid tiles;
};

class Sampler {
 public:
  Sampler(Sampling sampling, std::shared_ptr<const LoadedModel> model, GstElement* element);
  /// Applies new settings. A different model also clears the history of every track and tile.
  void update(Sampling sampling, std::shared_ptr<const LoadedModel> model);
  const Sampling& sampling() const { return sampling_; }
  /// The number of tracks and tiles that have a history.
  std::size_t history_count() const { return histories_.size(); }

  /// Returns the crops to run the model on, and marks the frame if it is not analysed. Call it once for every
  /// frame. `overloaded` is called only when the frame is due for analysis. If it returns true, the frame is
  /// skipped and the next one is due instead. A clip yields no crop until it has all its frames.
  std::vector<Crop> crops_for(const Frame& frame, const std::function<bool()>& overloaded);

 private:
  /// The frame or an object, before it is split into tiles.
  struct Target {
    int region_id = 0;
    std::int64_t track_id = 0;
    PixelRect rect;
  };

  struct History {
    std::int64_t last_analysed = -1;
    std::vector<Tensor> clip;
  };

  void restart();
  bool matches_class(const Object& object) const;
  std::int64_t last_analysed(const Object& object) const;
  bool needs_analysis(const Object& object) const;
  /// For `gated`: the gate is open, so that the model runs, while frames have an object from upstream.
  /// Returns whether it is, and logs each change.
  bool update_gate(const FrameResults& results);
  bool has_gate_timed_out() const;
  /// Returns nullopt if the inference interval or the gate skips the frame.
  std::optional<std::vector<Target>> due_targets(const FrameResults& results);
  std::vector<Target> due_objects(const FrameResults& results);
  std::vector<Crop> crop_targets(const Frame& frame, const std::vector<Target>& targets);
  void add_alignment(const Object* object, Crop& crop);
  bool extend_clip(const Frame& frame, Crop& crop);

  Sampling sampling_;
  std::shared_ptr<const LoadedModel> model_;
  Log log_;
  MissingUpstreamWarning missing_tracker_;
  MissingUpstreamWarning missing_keypoints_;
  serving::TensorPool pool_;
  StateMap<History> histories_;
  std::int64_t frames_ = 0;
  std::optional<std::int64_t> last_frame_analysed_;
  FrameInterval interval_;
  /// Counted from the first frame, until one is analysed.
  double seconds_since_analysis_ = 0;
  /// Empty until the gate is first evaluated.
  std::optional<bool> gate_open_;
};

}  // namespace ocellus
