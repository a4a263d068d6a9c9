// Detectors that output one row per box, with coordinates that need no grid or anchors.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "models/cards/graph_clues.hpp"
#include "models/decoders/box_decoder.hpp"
#include "models/decoders/box_rows.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Whether rows are YOLOX's: offsets in grid cells, and logarithms of sizes. The count of rows cannot tell,
/// as YOLOv6 too has one for each cell. But the last is the bottom right cell's, far from 0 if it is in
/// pixels.
bool are_relative_to_cells(const Array& rows, const Sample& sample) {
  if (rows.size(0) == 0) return false;
  const auto last = rows[rows.size(0) - 1];
  if (!(8 * std::abs(last[0]) < static_cast<float>(sample.width)) ||
      !(8 * std::abs(last[1]) < static_cast<float>(sample.height))) {
    return false;
  }
  // Rows that are normalised, or padded with zeros, are near 0 too, but hardly negative.
  std::size_t negative = 0;
  for (std::size_t i = 0; i < rows.size(0); ++i)
    negative += std::ranges::min(rows[i].first(4)) < -0.1F ? 1 : 0;
  return negative >= 3;
}

/// Each row holds the centre and size in pixels, the objectness, and a score for each class.
class Yolov5 final : public BoxDecoder {
 public:
  explicit Yolov5(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.25F, .iou = 0.45F, .has_coordinates = true}),
        rows_(setup.output({-1, -1})),
        may_be_yolox_(!setup.settings().is_from_user("coordinates") &&
                      is_anchor_count(rows_.size(0), setup.outputs())) {
    rows_.expect({-1, classes().count() + 5}, classes().reason());
    rows_.expect_at_least(1, 6);
    if (classes().empty() && rows_.size(1).is_static()) rows_.expect_at_least(0, rows_.size(1).size());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample);
    check(!may_be_yolox_ || !are_relative_to_cells(rows, sample),
          "the model's boxes are relative to grid cells, and not in pixels; set decoder.type to yolox");
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      if (Candidate* added = add_best(rows[i].subspan(5), rows[i][4], threshold, found)) {
        added->box = center_box(rows[i]);
      }
    }
    return found;
  }

  Output rows_;
  bool may_be_yolox_;
};

/// A detector whose rows hold a class number: see BoxRows.
class NumberedRows final : public BoxDecoder {
 public:
  NumberedRows(const DecoderSetup& setup, BoxRows rows)
      : BoxDecoder(setup, {.iou = rows.iou(), .has_coordinates = !rows.is_detection_output()}),
        rows_(std::move(rows)) {}

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    return rows_.above(sample, threshold);
  }

  BoxRows rows_;
};

/// YOLOv7 with suppression built in. Each row holds the image's index, the corners, the class and the score.
/// YOLO-NAS's flat format has the last two the other way round.
class Yolov7 final : public BoxDecoder {
 public:
  explicit Yolov7(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.25F, .has_coordinates = true}),
        rows_(setup.output({-1, 7})),
        has_centers_(has_center_boxes(setup.settings())),
        class_is_last_(setup.settings().get("last-column", "score").choice({"score", "class"}) == 1) {
    setup.expect_class_count(rows_, classes());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      const auto row = rows[i];
      const float number = row[class_is_last_ ? 6 : 5];
      const float score = row[class_is_last_ ? 5 : 6];
      // With the columns mixed up, objects of class 0 would have a score of 0, and be lost without a word.
      check(number == std::floor(number),
            "expected a class number from the model, found {}; is decoder.last-column right?", number);
      const auto box = row.subspan(1);
      if (row[0] == 0 && score > threshold)
        found.push_back({has_centers_ ? center_box(box) : corner_box(box), score, class_id(number), i});
    }
    if (!has_centers_) expect_corners(found, true);
    return found;
  }

  Output rows_;
  bool has_centers_;
  bool class_is_last_;
};

/// One output holds a box for each anchor, and another a score for each anchor and class. Either may have the
/// anchors along its last axis instead.
class BoxesScores final : public BoxDecoder {
 public:
  explicit BoxesScores(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.25F, .iou = 0.7F, .has_coordinates = true}),
        has_centers_(has_center_boxes(setup.settings())),
        assumes_probabilities_(!setup.settings().has("activation")),
        logits_(setup.settings().get("activation", "none").choice({"none", "sigmoid"}) == 1) {
    for (const Port& port : setup.outputs().ports) {
      if (port.any_name().find("box") != std::string::npos)
        setup.settings().offer("boxes", yaml_text(port.any_name(), "the model's outputs"));
    }
    if (!setup.settings().has("boxes")) offer_boxes_by_shape(setup);
    boxes_ = setup.output({-1, -1}, "boxes");
    scores_ = setup.output({-1, -1}, "scores");
    boxes_transposed_ = boxes_.size(1) != 4 && boxes_.size(0) == 4;
    boxes_.expect(boxes_transposed_ ? PartialShape{4, -1} : PartialShape{-1, 4}, "");
    const Dimension anchors = boxes_.size(boxes_transposed_ ? 1 : 0);
    scores_transposed_ = anchors.is_static() && scores_.size(1) == anchors &&
                         (boxes_transposed_ || !scores_.size(0).compatible(anchors));
    const Dimension count = classes().count();
    scores_.expect(scores_transposed_ ? PartialShape{count, -1} : PartialShape{-1, count},
                   classes().reason());
  }

 private:
  /// With four classes both outputs have one shape, and then the scores are those that a sigmoid gives.
  static void offer_boxes_by_shape(DecoderSetup& setup) {
    const auto has_four_at = [&](std::size_t from_end) {
      setup.offer_output("boxes", [&](const PartialShape& shape, ElementType) {
        return shape.rank() >= 2 && shape[shape.rank() - from_end] == 4;
      });
    };
    has_four_at(1);
    has_four_at(2);
    const Ports& ports = setup.outputs().ports;
    for (std::size_t i = 0; ports.size() == 2 && i < 2; ++i) {
      if (ports[i].has_name("scores") || producer_of(ports[i]) == "Sigmoid")
        setup.settings().offer("boxes", yaml_text(ports[1 - i].any_name(), "the model's outputs"));
    }
  }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = boxes_.read(sample);
    const std::size_t anchors = boxes.size(boxes_transposed_ ? 1 : 0);
    const auto size = static_cast<std::int64_t>(anchors);
    const Array scores =
        scores_.read(sample, scores_transposed_ ? PartialShape{-1, size} : PartialShape{size, -1});
    std::vector<float> column(scores_transposed_ ? scores.size(0) : 0);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < anchors; ++i) {
      for (std::size_t label = 0; label < column.size(); ++label) column[label] = scores[label][i];
      const std::span<const float> row = scores_transposed_ ? std::span<const float>(column) : scores[i];
      if (row.empty()) break;
      const std::size_t best = argmax_of(row);
      check(!assumes_probabilities_ || !(std::abs(row[best] - 0.5F) > 0.6F),
            "expected class scores from 0 to 1, found {}; for logits, set decoder.activation to sigmoid",
            row[best]);
      const float score = logits_ ? sigmoid(row[best]) : row[best];
      if (!(score > threshold)) continue;
      std::array<float, 4> box{};
      for (std::size_t j = 0; j < box.size(); ++j) box.at(j) = boxes_transposed_ ? boxes[j][i] : boxes[i][j];
      found.push_back({has_centers_ ? center_box(box) : corner_box(box), score, best, i});
    }
    if (!has_centers_) expect_corners(found, true);
    return found;
  }

  bool has_centers_;
  bool assumes_probabilities_;
  bool logits_;
  Output boxes_;
  Output scores_;
  bool boxes_transposed_ = false;
  bool scores_transposed_ = false;
};

/// One output holds normalised corners, and another the class scores, of which the first is the background's.
class Ultraface final : public BoxDecoder {
 public:
  explicit Ultraface(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.7F, .iou = 0.3F, .labels = "[face]"}),
        boxes_(setup.output({-1, 4}, "boxes")),
        scores_(setup.output({-1, -1}, "scores")) {
    scores_.expect({-1, classes().count() + 1}, classes().reason() + " and the background");
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = boxes_.read(sample);
    const Array scores = scores_.read(sample, same_row_count(boxes, 2));
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < boxes.size(0); ++i) {
      if (Candidate* added = add_best(scores[i].subspan(1), 1, threshold, found)) {
        added->box = in_pixels(corner_box(boxes[i]), sample);
      }
    }
    expect_corners(found, false);
    return found;
  }

  Output boxes_;
  Output scores_;
};

/// DETR's outputs. With softmax, the last logit means "no object".
struct DetrHead {
  Output boxes;
  Output logits;
  bool has_softmax = false;
  /// True if only the count of labels chose the activation.
  bool is_inferred = false;

  explicit DetrHead(DecoderSetup& setup) {
    Settings& settings = setup.settings();
    for (const Port& port : setup.outputs().ports) {
      if (port.has_name("pred_boxes")) settings.offer("boxes", "pred_boxes", "the model's outputs");
    }
    boxes = setup.output({-1, 4}, "boxes");
    logits = setup.output({-1, -1}, "logits");
    is_inferred = !settings.has("activation");
    const ClassNames classes = setup.class_names();
    if (!classes.empty()) {
      settings.offer("activation", logits.size(1) == classes.count() ? "sigmoid" : "softmax",
                     "the count of labels");
    }
    settings.require("decoder", {"activation"});
    has_softmax = settings.find("activation")->choice({"sigmoid", "softmax"}) == 1;
    const bool has_spare = !has_softmax && !classes.empty() && logits.size(1) == classes.count() + 1;
    logits.expect({-1, classes.count() + (has_softmax || has_spare ? 1 : 0)}, classes.reason());
    if (!has_spare) return;
    // RF-DETR may have a logit more than it has classes, which then stays low. But the labels may as well be
    // one short, so that logit is reported, as RF-DETR itself does, and is named by its number.
    Labels labels = classes.labels();
    labels.push_back(std::to_string(labels.size()));
    Yaml list = yaml_list(labels, settings.find("labels")->where());
    settings.forget("labels");
    settings.offer("labels", std::move(list));
  }
};

/// Each query has a normalised centre and size, and class logits.
class Detr final : public BoxDecoder {
 public:
  Detr(const DecoderSetup& setup, DetrHead head) : BoxDecoder(setup, {}), head_(std::move(head)) {}

 private:
  /// Most queries find nothing. Under a softmax their last logit then wins, and under a sigmoid all are
  /// negative.
  static void expect_softmax(const Array& logits) {
    std::size_t unlike = 0;
    for (std::size_t i = 0; i < logits.size(0); ++i) {
      const std::size_t best = argmax_of(logits[i]);
      if (best + 1 != logits.size(1) && logits[i][best] < -1) ++unlike;
    }
    check(logits.size(0) < 50 || 2 * unlike < logits.size(0),
          "the class logits are those of a sigmoid, not of a softmax; set decoder.activation to sigmoid");
  }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = head_.boxes.read(sample);
    const Array logits = head_.logits.read(sample, same_row_count(boxes, 2));
    if (head_.has_softmax && head_.is_inferred) expect_softmax(logits);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < boxes.size(0); ++i) {
      const Box box = in_pixels(center_box(boxes[i]), sample);
      if (head_.has_softmax) {
        std::vector<float> scores = softmax(logits[i]);
        scores.pop_back();
        if (Candidate* added = add_best(scores, 1, threshold, found)) added->box = box;
        continue;
      }
      for (std::size_t id = 0; id < logits.size(1); ++id) {
        if (const float score = sigmoid(logits[i][id]); score > threshold) found.push_back({box, score, id});
      }
    }
    return found;
  }

  DetrHead head_;
};

/// RT-DETR as Ultralytics exports it. Each row holds a normalised centre and size, and then a score and a
/// class number or, in older files, a score for each class.
class RtDetr final : public BoxDecoder {
 public:
  explicit RtDetr(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.25F, .max_objects = 300}), rows_(setup.output({-1, -1})) {
    if (rows_.size(1) != 6) rows_.expect({-1, classes().count() + 4}, classes().reason());
    rows_.expect_at_least(1, 5);
    setup.expect_class_count(rows_, classes());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample);
    // An older file with two classes also has rows of six. Its last value is a score, so it is not a whole
    // number in every row.
    bool has_classes = rows.size(1) == 6;
    for (std::size_t i = 0; i < rows.size(0) && has_classes; ++i)
      has_classes = rows[i][5] == std::floor(rows[i][5]);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      const auto row = rows[i];
      if (Candidate* added =
              add_best(has_classes ? row.subspan(4, 1) : row.subspan(4), 1, threshold, found)) {
        added->box = in_pixels(center_box(row), sample);
        if (has_classes) added->label = class_id(row[5]);
      }
    }
    return found;
  }

  Output rows_;
};

}  // namespace

DecoderPtr make_yolov5_decoder(DecoderSetup& setup) { return std::make_unique<Yolov5>(setup); }
DecoderPtr make_ssd_decoder(DecoderSetup& setup) {
  return std::make_unique<NumberedRows>(setup, BoxRows::of_detection_output(setup, "output"));
}
DecoderPtr make_boxes_labels_decoder(DecoderSetup& setup) {
  return std::make_unique<NumberedRows>(setup, BoxRows::of_separate_outputs(setup));
}
DecoderPtr make_boxes_scores_decoder(DecoderSetup& setup) { return std::make_unique<BoxesScores>(setup); }
DecoderPtr make_yolov7_decoder(DecoderSetup& setup) { return std::make_unique<Yolov7>(setup); }
DecoderPtr make_ultraface_decoder(DecoderSetup& setup) { return std::make_unique<Ultraface>(setup); }
DecoderPtr make_detr_decoder(DecoderSetup& setup) { return std::make_unique<Detr>(setup, DetrHead(setup)); }
DecoderPtr make_rt_detr_decoder(DecoderSetup& setup) { return std::make_unique<RtDetr>(setup); }

}  // namespace ocellus
