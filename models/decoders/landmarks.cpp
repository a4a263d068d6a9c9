// Keypoints that a model gives without heatmaps: as coordinates, or as scores along each axis.
#include <algorithm>

#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Returns the number of keypoints: from the setting, or else `shown`, which the model's outputs give.
std::int64_t count_keypoints(const DecoderSetup& setup, Dimension shown) {
  if (shown.is_static()) setup.settings().offer("keypoints", to_string(shown), "the model's outputs");
  setup.settings().require("decoder", {"keypoints"});
  return setup.keypoint_count().size();
}

/// The output holds each keypoint's x and y, one after the other.
class Landmarks final : public Decoder {
 public:
  explicit Landmarks(DecoderSetup& setup)
      : values_(setup.output({-1, -1})),
        normalised_(setup.settings().get("coordinates", "normalized").choice({"pixels", "normalized"}) == 1) {
    // The shape is {keypoints, 2}, or a vector with axes of size 1 on either side.
    const Dimension total = values_.size(0) * values_.size(1);
    const std::int64_t count = count_keypoints(setup, total.is_static() ? total.size() / 2 : total);
    const PartialShape pattern = values_.size(1) == 2   ? PartialShape{count, 2}
                                 : values_.size(1) == 1 ? PartialShape{2 * count, 1}
                                                        : PartialShape{1, 2 * count};
    values_.expect(pattern, message("for {} keypoints", count));
    skeleton_ = setup.skeleton(static_cast<std::size_t>(count));
  }

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const Array array = values_.read(sample);
    const auto values = array.values();
    const Point unit = normalised_
                           ? Point{static_cast<float>(sample.width), static_cast<float>(sample.height)}
                           : Point{1, 1};
    Description description{.skeleton = skeleton_};
    for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
      description.keypoints.push_back(
          keypoint_in_frame(sample.placement, {values[i] * unit.x, values[i + 1] * unit.y}, 1));
    }
    return {.description = std::move(description)};
  }

 private:
  Output values_;
  bool normalised_;
  std::shared_ptr<const Skeleton> skeleton_;
};

/// SimCC, as in RTMPose: one output scores each keypoint's positions along x, and another along y.
class Simcc final : public Decoder {
 public:
  explicit Simcc(DecoderSetup& setup)
      : softmax_(setup.settings().get("activation", "softmax").choice({"none", "softmax"}) == 1) {
    const Ports& ports = setup.outputs().ports;
    for (std::size_t i = 0; ports.size() == 2 && i < 2; ++i)
      setup.settings().offer(i == 0 ? "x" : "y", yaml_text(ports[i].any_name(), "the order of the outputs"));
    x_ = setup.output({-1, -1}, "x");
    y_ = setup.output({-1, -1}, "y");
    const std::int64_t count = count_keypoints(setup, x_.size(0));
    for (Output* axis : {&x_, &y_}) {
      axis->expect({count, -1}, message("for {} keypoints", count));
      axis->expect_at_least(1, 8);
    }
    skeleton_ = setup.skeleton(static_cast<std::size_t>(count));
  }

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const Array along_x = x_.read(sample);
    const Array along_y = y_.read(sample);
    Description description{.skeleton = skeleton_};
    for (std::size_t i = 0; i < along_x.size(0); ++i) {
      const auto [x, x_score] = peak(along_x[i], sample.width);
      const auto [y, y_score] = peak(along_y[i], sample.height);
      description.keypoints.push_back(
          keypoint_in_frame(sample.placement, {x, y}, std::min(x_score, y_score)));
    }
    return {.description = std::move(description)};
  }

 private:
  /// Returns the best position in pixels, and its score.
  std::pair<float, float> peak(std::span<const float> scores, int pixels) const {
    // model_api multiplies the scores by 150 and by the training's sigma of 6 before its softmax.
    constexpr float sharpness = 900;
    const std::size_t best = argmax_of(scores);
    std::vector<float> sharpened;
    for (const float score : softmax_ ? scores : std::span<const float>())
      sharpened.push_back(score * sharpness);
    return {static_cast<float>(best) * static_cast<float>(pixels) / static_cast<float>(scores.size()),
            softmax_ ? softmax(sharpened)[best] : scores[best]};
  }

  bool softmax_;
  Output x_;
  Output y_;
  std::shared_ptr<const Skeleton> skeleton_;
};

}  // namespace

DecoderPtr make_landmarks_decoder(DecoderSetup& setup) { return std::make_unique<Landmarks>(setup); }
DecoderPtr make_simcc_decoder(DecoderSetup& setup) { return std::make_unique<Simcc>(setup); }

}  // namespace ocellus
