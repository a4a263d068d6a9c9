// Mask R-CNN and its kin: detectors that give a mask for each box.
#include <algorithm>
#include <cmath>
#include <utility>

#include "models/decoders/box_rows.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// One object's probabilities, stretched over an area of the model's input.
class MaskPlane {
 public:
  /// Exports differ in whether they apply the sigmoid, so values beyond 0 and 1 are taken for logits.
  MaskPlane(std::span<const float> values, std::size_t columns, const Box& area, bool fades_at_edges)
      : values_(values.begin(), values.end()),
        columns_(static_cast<int>(columns)),
        rows_(static_cast<int>(values.size() / columns)),
        area_(area),
        fades_at_edges_(fades_at_edges) {
    if (std::ranges::any_of(values_, [](float value) { return std::abs(value - 0.5F) > 0.51F; }))
      std::ranges::transform(values_, values_.begin(), sigmoid);
  }

  /// Interpolates at the centre of a pixel, which must be within a pixel of the area.
  float at_pixel(int x, int y) const {
    const auto cell_of = [](int pixel, float start, float size, int cells) {
      const float cell = (static_cast<float>(pixel) + 0.5F - start) / size * static_cast<float>(cells) - 0.5F;
      return std::clamp(cell, -1.0F, static_cast<float>(cells));
    };
    const float column = cell_of(x, area_.x0, area_.width(), columns_);
    const float row = cell_of(y, area_.y0, area_.height(), rows_);
    const auto left = static_cast<int>(std::floor(column));
    const auto top = static_cast<int>(std::floor(row));
    const auto along = [&](int line) {
      return std::lerp(at_cell(left, line), at_cell(left + 1, line), column - std::floor(column));
    };
    return std::lerp(along(top), along(top + 1), row - std::floor(row));
  }

 private:
  float at_cell(int column, int row) const {
    const int x = std::clamp(column, 0, columns_ - 1);
    const int y = std::clamp(row, 0, rows_ - 1);
    if (fades_at_edges_ && (x != column || y != row)) return 0;
    return values_[static_cast<std::size_t>(y) * static_cast<std::size_t>(columns_) +
                   static_cast<std::size_t>(x)];
  }

  std::vector<float> values_;
  int columns_;
  int rows_;
  Box area_;
  bool fades_at_edges_;
};

class MaskRcnn final : public BoxDecoder {
 public:
  MaskRcnn(const DecoderSetup& setup, Output masks, BoxRows rows)
      : BoxDecoder(setup, {.iou = rows.iou(), .has_coordinates = !rows.is_detection_output()}),
        masks_(std::move(masks)),
        rows_(std::move(rows)) {
    const ModelOutputs& outputs = setup.outputs();
    if (masks_.size(2).is_static() || setup.settings().has("mask-area")) {
      const bool has_input_size = masks_.size(2) == outputs.height && masks_.size(3) == outputs.width;
      covers_image_ =
          setup.settings().get("mask-area", has_input_size ? "image" : "box").choice({"box", "image"}) == 1;
    }
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    return rows_.above(sample, threshold);
  }

  bool describe(const Sample& sample, const Candidate& candidate, Description& description) const override {
    const PixelRect pixels = intersection(candidate.box, Box::of(sample.placement.target)).rounded();
    if (pixels.width <= 0 || pixels.height <= 0) return true;
    const Array masks = masks_.read(sample);
    const bool covers_image = covers_image_.value_or(std::cmp_equal(masks.size(2), sample.height) &&
                                                     std::cmp_equal(masks.size(3), sample.width));
    const std::size_t size = masks.size(2) * masks.size(3);
    const MaskPlane plane(
        masks.values().subspan(plane_of(masks, sample, candidate) * size, size), masks.size(3),
        covers_image ? Box::of({0, 0, sample.width, sample.height}) : candidate.box, !covers_image);
    auto cells = std::make_shared<std::vector<std::uint8_t>>();
    for (int y = pixels.y; y < pixels.y + pixels.height; ++y) {
      for (int x = pixels.x; x < pixels.x + pixels.width; ++x)
        cells->push_back(plane.at_pixel(x, y) > 0.5F ? 1 : 0);
    }
    description.mask = {to_frame(sample.placement, Box::of(pixels)), pixels.width, pixels.height,
                        std::move(cells)};
    return true;
  }

  /// A box has one plane, or one for each class. DetectionOutput's background, class 0, has none.
  std::size_t plane_of(const Array& masks, const Sample& sample, const Candidate& candidate) const {
    const std::size_t boxes = rows_.count(sample);
    const std::size_t planes = masks.size(0) * masks.size(1);
    check(planes >= boxes && planes % boxes == 0,
          "the output '{}' has {} masks, which does not suit {} boxes", masks_.name(), planes, boxes);
    const std::size_t per_box = planes / boxes;
    if (per_box == 1) return candidate.row;
    const std::size_t plane = candidate.label - (rows_.is_detection_output() ? 1 : 0);
    check(plane < per_box, "the output '{}' has no mask for class {}", masks_.name(), candidate.label);
    return candidate.row * per_box + plane;
  }

  Output masks_;
  BoxRows rows_;
  /// It is unset if the masks' size, which then decides, is not known before the model runs.
  std::optional<bool> covers_image_;
};

}  // namespace

DecoderPtr make_mask_rcnn_decoder(DecoderSetup& setup) {
  const auto row_length = [](const PartialShape& shape) { return shape[shape.rank() - 1]; };
  setup.offer_output("masks", [&](const PartialShape& shape, ElementType) {
    return shape.rank() >= 3 && (!row_length(shape).is_static() || row_length(shape).size() > 7);
  });
  Output masks = setup.output({-1, -1, -1, -1}, "masks");
  // A model that finds nothing gives no masks.
  masks.expect_at_least(1, 0);
  const bool has_detection_output =
      std::ranges::any_of(setup.outputs().shapes, [&](const PartialShape& shape) {
        return shape.has_rank() && shape.rank() >= 2 && row_length(shape) == 7 &&
               setup.unclaimed_outputs() == 1;
      });
  BoxRows rows = has_detection_output ? BoxRows::of_detection_output(setup, "boxes")
                                      : BoxRows::of_separate_outputs(setup);
  return std::make_unique<MaskRcnn>(setup, std::move(masks), std::move(rows));
}

}  // namespace ocellus
