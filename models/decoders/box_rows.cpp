#include "models/decoders/box_rows.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"

namespace ocellus {

PartialShape same_row_count(const Array& rows, std::size_t rank) {
  PartialShape shape = PartialShape::dynamic(rank);
  shape[0] = static_cast<std::int64_t>(rows.size(0));
  return shape;
}

bool has_center_boxes(Settings& settings) {
  return settings.get("box-format", "corners").choice({"corners", "center"}) == 1;
}

void expect_corners(std::span<const Candidate> found, bool has_box_format) {
  std::size_t confident = 0;
  std::size_t inverted = 0;
  std::size_t inverted_both_ways = 0;
  for (const Candidate& candidate : found) {
    if (candidate.confidence < 0.25F) continue;
    ++confident;
    if (candidate.box.width() < 0 || candidate.box.height() < 0) ++inverted;
    if (candidate.box.width() < 0 && candidate.box.height() < 0) ++inverted_both_ways;
  }
  // A sound model may give a stray inverted box, which must not stop a stream.
  const bool are_many = inverted >= 3 && 4 * inverted >= confident;
  const bool are_all =
      inverted_both_ways == confident &&
      std::ranges::any_of(found, [](const Candidate& each) { return each.confidence > 0.5F; });
  check(!are_many && !are_all,
        "{} of the model's {} confident boxes end before they start, so they are not corners; {}", inverted,
        confident,
        has_box_format ? "for a centre and a size, set decoder.box-format to center"
                       : "is decoder.type right?");
}

BoxRows BoxRows::of_detection_output(DecoderSetup& setup, std::string_view key) {
  BoxRows rows;
  rows.is_detection_output_ = true;
  rows.boxes_ = setup.output({-1, 7}, key);
  setup.expect_class_count(rows.boxes_, setup.class_names());
  return rows;
}

BoxRows BoxRows::of_separate_outputs(DecoderSetup& setup) {
  Settings& settings = setup.settings();
  BoxRows rows;
  // The output of class numbers is usually called `labels`, but that card key holds the class names, so its
  // key is `class-ids`.
  for (const Port& port : setup.outputs().ports) {
    for (const char* name : {"labels", "classes"}) {
      if (port.has_name(name)) settings.offer("class-ids", name, "the model's outputs");
    }
  }
  if (settings.has("class-ids")) rows.ids_ = setup.output({-1}, "class-ids");
  setup.offer_output("boxes", [](const PartialShape& shape, ElementType type) {
    const Dimension values = shape[shape.rank() - 1];
    return is_float(type) && shape.rank() >= 2 && (values == 4 || values == 5);
  });
  rows.boxes_ = setup.output({-1, -1}, "boxes");
  if (rows.boxes_.size(1) == 4) {
    setup.offer_output("scores", [](const PartialShape&, ElementType type) { return is_float(type); });
    rows.scores_ = setup.output({-1}, "scores");
  }
  rows.boxes_.expect({-1, rows.scores_ ? 4 : 5}, "");
  if (!rows.ids_ && setup.unclaimed_outputs() > 0) rows.ids_ = setup.output({-1}, "class-ids");

  rows.iou_ = iou_for_unsuppressed(rows.boxes_, setup.outputs());
  // DeepStream-Yolo's earlier exports have these outputs, with corners for some models and centres for
  // others.
  if (rows.iou_ && rows.scores_ && is_anchor_count(rows.boxes_.size(0), setup.outputs()))
    settings.require("decoder", {"box-format"});
  rows.has_centers_ = has_center_boxes(settings);
  const int offset = settings.has("class-offset") ? settings.integer("class-offset", 0, 0, 1000) : 0;
  rows.class_offset_ = static_cast<std::size_t>(offset);
  if (rows.ids_) setup.expect_class_count(rows.ids_, setup.class_names(), offset);
  return rows;
}

std::vector<Candidate> BoxRows::above(const Sample& sample, float threshold) const {
  const Array boxes = boxes_.read(sample);
  std::vector<Candidate> found;
  if (is_detection_output_) {
    const auto width = static_cast<float>(sample.width);
    const auto height = static_cast<float>(sample.height);
    for (std::size_t i = 0; i < boxes.size(0) && boxes[i][0] >= 0; ++i) {
      const auto row = boxes[i];
      if (!(row[2] > threshold)) continue;
      found.push_back(
          {{row[3] * width, row[4] * height, row[5] * width, row[6] * height}, row[2], class_id(row[1]), i});
    }
    expect_corners(found, false);
    return found;
  }
  const auto column = [&](const Output& output) {
    return output ? std::optional(output.read(sample, same_row_count(boxes, 1))) : std::nullopt;
  };
  const std::optional<Array> scores = column(scores_);
  const std::optional<Array> ids = column(ids_);
  for (std::size_t i = 0; i < boxes.size(0); ++i) {
    const float score = scores ? scores->values()[i] : boxes[i][4];
    if (!(score > threshold)) continue;
    found.push_back({has_centers_ ? center_box(boxes[i]) : corner_box(boxes[i]), score,
                     class_offset_ + (ids ? class_id(ids->values()[i]) : 0), i});
  }
  if (!has_centers_) expect_corners(found, true);
  return found;
}

}  // namespace ocellus
