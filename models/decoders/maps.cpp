// Decoders of spatial maps: keypoints from heatmaps, and semantic segmentation.
#include <algorithm>
#include <cmath>

#include "models/decoders/decoders.hpp"
#include "models/results/editing.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The base of the keypoint decoders. The first maps are heatmaps, one per keypoint, and a keypoint lies at
/// its heatmap's peak.
class PeakDecoder : public Decoder {
 public:
  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const final {
    const Array maps = maps_.read(sample);
    Description description{.skeleton = skeleton_};
    for (std::size_t i = 0; i < count_; ++i) {
      const std::size_t peak = argmax_of(maps[i]);
      description.keypoints.push_back(
          keypoint_in_frame(sample.placement, locate(maps, i, peak, sample), maps[i][peak]));
    }
    return {.description = std::move(description)};
  }

 protected:
  PeakDecoder(DecoderSetup& setup, std::int64_t maps_per_keypoint) : maps_(setup.output({-1, -1, -1})) {
    maps_.expect_at_least(0, maps_per_keypoint);
    if (maps_.size(0).is_static()) {
      setup.settings().offer("keypoints", std::to_string(maps_.size(0).size() / maps_per_keypoint),
                             "the model's outputs");
    }
    setup.settings().require("decoder", {"keypoints"});
    const std::int64_t count = setup.keypoint_count().size();
    maps_.expect({count * maps_per_keypoint, -1, -1}, message("for {} keypoints", count));
    count_ = static_cast<std::size_t>(count);
    skeleton_ = setup.skeleton(count_);
  }

  std::size_t count() const { return count_; }
  /// Returns the keypoint's position in pixels of the model's input, given the cell of its peak.
  virtual Point locate(const Array& maps, std::size_t keypoint, std::size_t peak,
                       const Sample& sample) const = 0;

 private:
  Output maps_;
  std::size_t count_ = 0;
  std::shared_ptr<const Skeleton> skeleton_;
};

/// A parabola through the peak and its neighbours places the keypoint within its cell.
class Heatmaps final : public PeakDecoder {
 public:
  explicit Heatmaps(DecoderSetup& setup) : PeakDecoder(setup, 1) {}

 private:
  Point locate(const Array& maps, std::size_t keypoint, std::size_t peak,
               const Sample& sample) const override {
    const auto map = maps[keypoint];
    const auto along = [&](std::size_t cell, std::size_t cells, std::size_t step, int pixels) {
      float offset = 0;
      if (cell > 0 && cell + 1 < cells) {
        const float curvature = 2 * map[peak] - map[peak - step] - map[peak + step];
        if (curvature > 0) offset = (map[peak + step] - map[peak - step]) / (2 * curvature);
      }
      return (static_cast<float>(cell) + 0.5F + offset) * static_cast<float>(pixels) /
             static_cast<float>(cells);
    };
    const std::size_t columns = maps.size(2);
    return {along(peak % columns, columns, 1, sample.width),
            along(peak / columns, maps.size(1), columns, sample.height)};
  }
};

/// OpenSeeFace outputs the heatmaps, then each keypoint's y offsets, then its x offsets. The offsets have
/// been through a sigmoid. The corner cells are aligned with the corner pixels.
class OpenSeeFace final : public PeakDecoder {
 public:
  explicit OpenSeeFace(DecoderSetup& setup) : PeakDecoder(setup, 3) {}

 private:
  Point locate(const Array& maps, std::size_t keypoint, std::size_t peak,
               const Sample& sample) const override {
    const auto along = [&](std::size_t cell, std::size_t cells, std::size_t offsets, int pixels) {
      constexpr float steepness = 16;
      constexpr float margin = 1e-7F;
      const float encoded_offset = std::clamp(maps[offsets * count() + keypoint][peak], margin, 1 - margin);
      const float position =
          static_cast<float>(cell) / static_cast<float>(std::max<std::size_t>(cells - 1, 1));
      return static_cast<float>(pixels - 1) *
             (position + std::log(encoded_offset / (1 - encoded_offset)) / steepness);
    };
    const std::size_t columns = maps.size(2);
    return {along(peak % columns, columns, 2, sample.width),
            along(peak / columns, maps.size(1), 1, sample.height)};
  }
};

/// Semantic segmentation. The output is a score map per class, or one map of class numbers, or one map of
/// foreground scores for a model with two classes.
class SemanticMask final : public Decoder {
 public:
  explicit SemanticMask(DecoderSetup& setup) : maps_(setup.output({-1, -1, -1})) {
    ClassNames classes = setup.class_names();
    maps_.expect_at_least(0, 1);
    if (maps_.size(0) != 1) {
      maps_.expect({classes.count(), -1, -1}, classes.reason());
    } else if (is_float(maps_.type()) && classes.labels().size() <= 2 && maps_.producer() != "TopK") {
      logits_ = setup.gives_logits(maps_);
      threshold_ = setup.settings().fraction("threshold", 0.5F);
      if (classes.labels().size() == 1) classes = {{"background", classes[0]}, ""};
    }
    if (maps_.size(0) == 1 && !threshold_) setup.expect_class_count(maps_, classes);
    Labels labels = classes.labels();
    check(labels.size() <= max_classes, "a mask holds up to {} classes, not {}", max_classes, labels.size());
    while (classes.empty() && labels.size() < max_classes) labels.push_back(std::to_string(labels.size()));
    classes_ = std::make_shared<Labels>(std::move(labels));
    named_ = !classes.empty();
  }

  Labels labels() const override { return named_ ? *classes_ : Labels(); }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    const Array maps = maps_.read(sample);
    // The cells over the padding are left out.
    const Box input = Box::of({0, 0, sample.width, sample.height});
    const Box grid{0, 0, static_cast<float>(maps.size(2)), static_cast<float>(maps.size(1))};
    Object image{.box = Box::of(sample.placement.target)};
    follow(image, input, grid);
    const PixelRect kept = intersection(image.box, grid).rounded();
    if (kept.width == 0 || kept.height == 0) return {};

    auto cells = std::make_shared<std::vector<std::uint8_t>>();
    for (int y = kept.y; y < kept.y + kept.height; ++y) {
      const std::size_t start = static_cast<std::size_t>(y) * maps.size(2) + static_cast<std::size_t>(kept.x);
      for (const std::size_t id :
           classes_along(maps, start, static_cast<std::size_t>(kept.width), thresholds)) {
        check(id < classes_->size(),
              "too few labels for the output '{}': there are {}, but it holds class {}", maps_.name(),
              classes_->size(), id);
        cells->push_back(static_cast<std::uint8_t>(id));
      }
    }
    return {.description = {
                .mask = {Box::of(sample.placement.source), kept.width, kept.height, cells, classes_}}};
  }

 private:
  static constexpr std::size_t max_classes = 256;

  /// Returns the class of each of `count` consecutive cells, from the cell `start` on.
  std::vector<std::size_t> classes_along(const Array& maps, std::size_t start, std::size_t count,
                                         const Thresholds& thresholds) const {
    const auto first = maps[0].subspan(start, count);
    std::vector<std::size_t> ids(count);
    if (maps.size(0) == 1) {
      std::ranges::transform(first, ids.begin(), [&](float value) -> std::size_t {
        if (!threshold_) return class_id(value);
        return (logits_ ? sigmoid(value) : value) > thresholds.confidence.value_or(*threshold_) ? 1 : 0;
      });
      return ids;
    }
    std::vector<float> best(first.begin(), first.end());
    for (std::size_t id = 1; id < maps.size(0); ++id) {
      const auto scores = maps[id].subspan(start, count);
      for (std::size_t i = 0; i < count; ++i) {
        if (scores[i] > best[i]) {
          best[i] = scores[i];
          ids[i] = id;
        }
      }
    }
    return ids;
  }

  Output maps_;
  std::shared_ptr<const Labels> classes_;
  bool named_ = false;
  /// The threshold is set only if the output is a single map of foreground scores.
  std::optional<float> threshold_;
  bool logits_ = false;
};

}  // namespace

DecoderPtr make_heatmap_decoder(DecoderSetup& setup) { return std::make_unique<Heatmaps>(setup); }
DecoderPtr make_openseeface_decoder(DecoderSetup& setup) { return std::make_unique<OpenSeeFace>(setup); }
DecoderPtr make_semantic_mask_decoder(DecoderSetup& setup) { return std::make_unique<SemanticMask>(setup); }

}  // namespace ocellus
