// How closely two runs of a model agree, by their output tensors and by their decoded results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ocellus/decoder.hpp"

namespace ocellus::evaluation {

/// What one run gives for one frame.
struct Observation {
  std::vector<Tensor> outputs;
  /// What the model reports with its own thresholds.
  Decoded reported;
  /// The same with a low threshold and no suppression. A result's partner is looked for here too, since the
  /// least change can move it across the threshold, or let a neighbour suppress it.
  Decoded candidates;

  /// Fills in the results. `sample` has the outputs.
  void decode(const Decoder& decoder, const Sample& sample);
  /// Counts the objects and the attributes, and a frame's keypoints and its mask as one each.
  std::int64_t result_count() const;
};

class Agreement {
 public:
  struct Output {
    /// This much of each element's difference is rounding, and is left out of `difference_norm`. An output
    /// that is nearly zero has little else, so its relative error would otherwise say nothing of the run.
    double resolution = 0;
    /// Whether no element of the reference has been further than that from 0.
    bool is_blank = true;
    /// The largest difference of an element. It is infinite if only one is finite, or the shapes differ.
    double max_difference = 0;
    /// The largest Euclidean norms that the difference and the reference have in a frame.
    double difference_norm = 0;
    double reference_norm = 0;

    double relative_error() const;
  };

  struct Results {
    std::int64_t in_reference = 0;
    std::int64_t in_other = 0;
    /// The results that have no partner of their class in the other run, or for an object, none with an IoU
    /// of 0.5.
    std::int64_t missing = 0;
    std::int64_t extra = 0;
    /// The sum, over the results of both runs, of the distance to the nearest partner, from 0 to 1.
    double distance = 0;

    double deviation() const;
  };

  Agreement() = default;
  /// Takes the resolution of each output, or of none.
  explicit Agreement(const std::vector<double>& resolutions);

  /// The tensors are compared only if `reference` has them.
  void add(const std::string& frame, const Observation& reference, const Observation& other);

  std::int64_t frames() const { return frames_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  /// The relative error of the worst output.
  double tensor_error() const;
  const Results& results() const { return results_; }
  /// The frame whose results differ most.
  const std::string& worst_frame() const { return worst_frame_; }
  double worst_deviation() const { return worst_deviation_; }

 private:
  std::int64_t frames_ = 0;
  std::vector<Output> outputs_;
  Results results_;
  std::string worst_frame_;
  double worst_deviation_ = 0;
};

}  // namespace ocellus::evaluation
