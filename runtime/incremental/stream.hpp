// Incremental inference for the frames of one stream: decides what to compute, and keeps the caches.
#pragma once

#include <mutex>

#include "runtime/execution/deferred_images.hpp"
#include "runtime/incremental/change_detector.hpp"
#include "runtime/incremental/masked_model.hpp"

namespace ocellus::incremental {

/// A model's MaskedModel for each input size that is in use. Any thread may use it.
class MaskedModels {
 public:
  /// `model` has no state, and takes a batch of one image.
  MaskedModels(const Model& model, ComputePrecision precision);

  /// Compiles the model for this size if need be. Returns null if too little of it can be masked.
  std::shared_ptr<const MaskedModel> find(const ImageTensorFormat& format);

 private:
  ComputePrecision precision_;
  std::mutex mutex_;
  /// A model of a fixed size is released once it is compiled.
  std::optional<Model> model_;
  /// Kept even while no stream uses it, as when a camera reconnects.
  std::shared_ptr<const MaskedModel> latest_;
  std::map<MapSize, std::weak_ptr<const MaskedModel>> by_size_;
};

class Stream {
 public:
  /// What has to be computed for a frame.
  struct Update {
    /// True if the caches are no help, as when the camera moves. The caller then runs the unmasked model.
    bool is_ordinary = true;
    /// The estimated share of a whole inference. With 0, the outputs would be those of the previous frame.
    double share = 1;
    /// The parts of the input that are computed.
    std::vector<PixelRect> blocks;
  };

  /// Decides what to compute for the next frame. `seconds` is its time in the stream.
  Update prepare(MaskedModels& models, const ImageRegion& frame, double seconds,
                 const IgnoredPixels& ignored = {});
  /// Computes the last prepared update, whose `is_ordinary` must be false. The call may be skipped if the
  /// update's share is 0. `input` is working memory.
  /// Returns the work that was done, which is more if the change turns out to affect the whole image.
  Update run(const ImageRegion& frame, Update update, const Tensor& input, Tensors outputs);

 private:
  void start(MaskedModels& models, const ImageRegion& frame);
  BlockMask due_for_refresh(double seconds);
  Update compute_all(bool is_ordinary);
  void infer(const ImageRegion& frame, const Tensor& input, Tensors outputs);
  bool have_summaries_moved() const;

  Placement placement_;
  ImageTensorFormat format_;
  std::shared_ptr<const MaskedModel> model_;
  std::optional<ChangeDetector> detector_;
  std::optional<MaskedModel::Caches> caches_;
  MaskedModel::Work work_;
  /// The caches' summaries when every block was last computed.
  std::vector<std::vector<float>> full_summaries_;
  /// How many frames in a row have had to be computed again in full.
  int repeated_frames_ = 0;
  /// Whether the caches match the pixels that the change detector has recorded as computed.
  bool is_valid_ = false;
  /// How many frames in a row have had too many changes for the caches to help, or have not.
  int busy_frames_ = 0;
  int calm_frames_ = 0;
  /// The previous frame's time.
  double seconds_ = 0;
  /// Unchanged blocks are refreshed in horizontal stripes, in turn: the next stripe, and how many are due.
  int next_stripe_ = 0;
  double due_stripes_ = 0;
};

}  // namespace ocellus::incremental
