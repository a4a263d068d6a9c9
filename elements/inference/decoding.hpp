// Decoding, the stage after inference: turns a model's output tensors into a frame's results.
#pragma once

#include "elements/inference/loaded_model.hpp"
#include "elements/inference/object_filter.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The decoded result for one model input: a frame, an object, or a tile of either.
struct RegionResult {
  /// The object that the input was cropped from, or 0 for the frame.
  int region_id = 0;
  /// The part of the frame that the input shows.
  PixelRect source;
  Decoded decoded;
  /// True if the model is a detector, so that an empty list of objects means that none was found.
  bool from_detector = false;
  /// The parts of the frame that incremental inference computed anew.
  std::vector<Box> computed_blocks;
};

/// A model's decoder, with one element's thresholds and class filter. Any thread may use it.
class Decoding {
 public:
  /// Throws if the settings name a class that the model does not have.
  Decoding(const LoadedModel& model, const DecoderSettings& settings);

  RegionResult decode(int region_id, const Sample& sample) const;

 private:
  std::string model_;
  std::shared_ptr<const Decoder> decoder_;
  Thresholds thresholds_;
  std::vector<std::string> classes_;
};

/// Adds the detected objects to `results`, merging duplicates from overlapping tiles, and updates each
/// region's description. The entries for one region must be adjacent in `region_results`. Unless
/// `max_objects` is 0, only that many of a region's objects are added, the most confident that `filter`
/// keeps.
void attach_results(std::vector<RegionResult> region_results, FrameResults& results,
                    std::size_t max_objects = 0, const PlacedFilter* filter = nullptr);

}  // namespace ocellus
