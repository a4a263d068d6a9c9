// Non-maximum suppression.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// A box that may become an object, in the pixels of the model's input.
struct Candidate {
  Box box;
  float confidence = 0;
  std::size_t label = 0;
  /// The index at which the decoder finds the box's other outputs, such as its keypoints.
  std::size_t row = 0;
  float rotation = 0;
};

/// Sorts by descending confidence, and keeps at most `max_count` candidates.
void keep_most_confident(std::vector<Candidate>& candidates, std::size_t max_count);
/// Like keep_most_confident(), but drops each box whose IoU with a more confident kept box is above `limit`.
/// That box must have the same class, unless `across_classes`.
void suppress_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t max_count,
                       bool across_classes = false);
/// Suppression for rotated boxes, as used to evaluate oriented detectors: the overlap is that of the boxes'
/// Gaussians (ProbIoU), and a dropped box still suppresses less confident ones (Fast NMS).
void suppress_rotated_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t max_count,
                               bool across_classes);

}  // namespace ocellus
