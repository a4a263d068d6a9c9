// The last stage: from a model's outputs to a frame's results.
#pragma once

#include "elements/inference/loaded_model.hpp"

namespace ocellus {

/// What the model made of one input.
struct Finding {
  int region_id = 0;
  PixelRect source;
  Decoded decoded;
  bool sought_objects = false;
};

/// A model's decoder with an element's settings. Any thread may use it.
class Decoding {
 public:
  /// A class that the model does not have is an error.
  Decoding(const LoadedModel& model, const DecoderSettings& settings);

  Finding decode(int region_id, const Sample& sample) const;

 private:
  std::string model_;
  std::shared_ptr<const Decoder> decoder_;
  Thresholds thresholds_;
  std::vector<std::string> classes_;
};

/// Adds objects, joined where tiles overlap, and describes the regions. A region's findings come together.
void attach(std::vector<Finding> findings, FrameResults& results);

}  // namespace ocellus
