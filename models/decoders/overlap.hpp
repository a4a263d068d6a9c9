// Non-maximum suppression.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// A box that may become an object, in the pixels of the model's input.
struct Candidate {
  Box box;
  float confidence = 0;
  std::size_t label = 0;
  /// Where the decoder finds the rest of what the model says about it.
  std::size_t row = 0;
  float rotation = 0;
};

/// The `most` most confident, in that order.
void keep_strongest(std::vector<Candidate>& candidates, std::size_t most);
/// As keep_strongest(), but drops each box that overlaps a stronger survivor of its class by more than
/// `limit`.
void suppress_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t most);
/// The same for rotated boxes, as oriented detectors are evaluated: the overlap is that of the boxes'
/// Gaussians (ProbIoU), and a box that was dropped still suppresses weaker ones (Fast NMS).
void suppress_rotated_overlaps(std::vector<Candidate>& candidates, float limit, std::size_t most);

}  // namespace ocellus
