// The first stage: which parts of which frames a model sees, and as what tensors.
#pragma once

#include "elements/base/state_map.hpp"
#include "elements/inference/loaded_model.hpp"
#include "elements/inference/tiles.hpp"
#include "elements/meta/stream.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "runtime/serving/tensor_pool.hpp"

namespace ocellus {

/// One input for the model.
struct Cut {
  /// The object that it is cut from; 0 for the frame.
  int region_id = 0;
  StateKey owner;
  ImageInput::Plan plan;
  /// For a model that takes clips: the pictures, oldest first.
  std::vector<Tensor> clip;

  void write(GstBuffer* buffer, const GstVideoInfo& video, const Tensor& input) const;
};

/// Region settings that have been checked.
struct Sampling {
  explicit Sampling(const RegionSettings& given);

  bool on_objects() const { return settings.inference_region == InferenceRegion::roi_list; }

  RegionSettings settings;
  TileGrid tiles;
};

class Sampler {
 public:
  Sampler(Sampling sampling, std::shared_ptr<const LoadedModel> model, GstElement* element);
  /// With another model, it starts afresh.
  void update(Sampling sampling, std::shared_ptr<const LoadedModel> model);
  const Sampling& sampling() const { return sampling_; }
  /// The tracks and tiles that it remembers something about.
  std::size_t owners() const { return histories_.size(); }

  /// Once for every frame, which it marks if it is not analysed. `overloaded` is asked only if the frame is
  /// due; if it says yes, the next frame is due instead. A clip that is not yet full gives no cut.
  std::vector<Cut> cut(const Frame& frame, const std::function<bool()>& overloaded);

 private:
  /// The frame or an object, before it is cut into tiles.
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
  bool counts(const Object& object) const;
  std::int64_t last_analysed(const Object& object) const;
  bool needs_analysis(const Object& object) const;
  /// Nothing if the interval or the gate passes the frame over.
  std::optional<std::vector<Target>> due(const FrameResults& results);
  std::vector<Target> due_objects(const FrameResults& results);
  std::vector<Cut> cut_targets(const Frame& frame, const std::vector<Target>& targets);
  bool extend_clip(const Frame& frame, Cut& cut);

  Sampling sampling_;
  std::shared_ptr<const LoadedModel> model_;
  MissingUpstreamWarning tracks_;
  serving::TensorPool pool_;
  StateMap<History> histories_;
  std::int64_t frames_ = 0;
  std::optional<std::int64_t> last_frame_analysed_;
};

}  // namespace ocellus
