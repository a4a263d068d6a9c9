// The outputs of torchvision's detectors, which have suppressed overlaps already.
#include <algorithm>
#include <cmath>

#include "models/decoders/box_decoder.hpp"
#include "models/decoders/box_rows.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The outputs are known by their order, since whoever exports the model chooses their names: boxes in
/// pixels, labels and scores in either order, and then masks, or keypoints and their scores.
class Torchvision final : public BoxDecoder {
 public:
  explicit Torchvision(DecoderSetup& setup) : BoxDecoder(setup, {}) {
    const ModelOutputs& outputs = setup.outputs();
    const std::size_t count = outputs.ports.size();
    check(count >= 3 && count <= 5, "the torchvision decoder expects 3 to 5 outputs, but the model has {}",
          count);
    const auto output = [&](std::size_t index, const PartialShape& pattern) {
      return Output(setup.type(), outputs, index, pattern);
    };
    const bool labels_first = is_integer(outputs.ports[1].type());
    boxes_ = output(0, {-1, 4});
    ids_ = output(labels_first ? 1 : 2, {-1});
    scores_ = output(labels_first ? 2 : 1, {-1});
    if (count == 4) masks_ = output(3, {-1, 1, -1, -1});
    if (count < 5) return;
    keypoints_ = output(3, {-1, setup.keypoint_count(), 3});
    keypoint_scores_ = output(4, {-1, -1});
    // Where the graph does not tell the count, it is that of torchvision's trained model.
    const Dimension points = keypoints_.size(1).is_static() ? keypoints_.size(1) : keypoint_scores_.size(1);
    keypoint_count_ = points.is_static() ? points.size() : 17;
    skeleton_ = setup.skeleton(static_cast<std::size_t>(keypoint_count_));
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = boxes_.read(sample);
    const auto rows = static_cast<std::int64_t>(boxes.size(0));
    const Array scores = scores_.read(sample, {rows});
    const Array ids = ids_.read(sample, {rows});
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < boxes.size(0); ++i) {
      if (scores.values()[i] > threshold)
        found.push_back({corner_box(boxes[i]), scores.values()[i], class_id(ids.values()[i]), i});
    }
    expect_corners(found, false);
    return found;
  }

  bool describe(const Sample& sample, const Candidate& candidate, Description& description) const override {
    if (!masks_ && !keypoints_) return true;
    const auto rows = static_cast<std::int64_t>(boxes_.read(sample).size(0));
    if (masks_) {
      description.mask = mask_of(masks_.read(sample, {rows, 1, sample.height, sample.width})[candidate.row],
                                 candidate.box, sample);
      return true;
    }
    const Array points = keypoints_.read(sample, {rows, keypoint_count_, 3});
    const Array logits = keypoint_scores_.read(sample, {rows, keypoint_count_});
    description.skeleton = skeleton_;
    for (std::size_t i = 0; i < points.size(1); ++i) {
      const auto point = points[candidate.row].subspan(3 * i);
      description.keypoints.push_back(
          keypoint_in_frame(sample.placement, {point[0], point[1]}, sigmoid(logits[candidate.row][i])));
    }
    return true;
  }

  /// `map` has a probability for each pixel of the input.
  static Mask mask_of(std::span<const float> map, const Box& box, const Sample& sample) {
    const Box inside = intersection(box, Box::of(sample.placement.target));
    if (inside.empty()) return {};
    const Box area{std::floor(inside.x0), std::floor(inside.y0), std::ceil(inside.x1), std::ceil(inside.y1)};
    const PixelRect pixels = area.rounded();
    auto cells = std::make_shared<std::vector<std::uint8_t>>();
    for (std::int64_t y = pixels.y; y < pixels.y + pixels.height; ++y) {
      for (const float probability : map.subspan(y * sample.width + pixels.x, pixels.width))
        cells->push_back(probability > 0.5F ? 1 : 0);
    }
    return {to_frame(sample.placement, area), pixels.width, pixels.height, std::move(cells)};
  }

  Output boxes_;
  Output ids_;
  Output scores_;
  Output masks_;
  Output keypoints_;
  Output keypoint_scores_;
  std::int64_t keypoint_count_ = 0;
  std::shared_ptr<const Skeleton> skeleton_;
};

}  // namespace

DecoderPtr make_torchvision_decoder(DecoderSetup& setup) { return std::make_unique<Torchvision>(setup); }

}  // namespace ocellus
