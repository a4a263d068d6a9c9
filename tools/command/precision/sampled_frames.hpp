// A limited number of frames, spread evenly over the user's pictures and videos, as a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "models/resolve.hpp"

namespace ocellus::command {

struct SampledFrame {
  /// The file, and for a video the frame's number.
  std::string name;
  /// Frames of one file have the same number here, and come in order.
  std::size_t file = 0;
  ImageInput::Plan plan;
  /// Each sample of a batch, and each frame of a clip, is the same picture.
  Tensor input;
};

/// Each of `sources` is a picture, a video, a folder or a glob, and gets an equal share of `count`. Errors
/// name `option`. Fewer frames are taken if they would use too much memory, but at least one.
std::vector<SampledFrame> sample_frames(const std::vector<std::string>& sources, const std::string& option,
                                        const ResolvedModel& model, int count);

}  // namespace ocellus::command
