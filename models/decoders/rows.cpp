// Detectors that output one row per box, with coordinates that need no grid or anchors.
#include <cmath>

#include "models/decoders/decoders.hpp"
#include "models/decoders/detector.hpp"

namespace ocellus {
namespace {

/// Returns the shape pattern of an output that has as many rows as `rows`.
PartialShape same_row_count(const Array& rows, std::size_t rank) {
  PartialShape shape = PartialShape::dynamic(rank);
  shape[0] = static_cast<std::int64_t>(rows.size(0));
  return shape;
}

/// Each row holds the centre and size in pixels, the objectness, and a score for each class.
class Yolov5 final : public Detector {
 public:
  explicit Yolov5(DecoderSetup& setup)
      : Detector(setup, {.threshold = 0.25F, .iou = 0.45F}), rows_(setup.output({-1, -1})) {
    rows_.expect({-1, classes().count() + 5}, classes().reason());
    rows_.expect_at_least(1, 6);
    if (classes().empty() && rows_.size(1).is_static()) rows_.expect_at_least(0, rows_.size(1).size());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      if (Candidate* added = add_best(rows[i].subspan(5), rows[i][4], threshold, found)) {
        added->box = center_box(rows[i]);
      }
    }
    return found;
  }

  Output rows_;
};

/// Decodes the rows of SSD's DetectionOutput op: image index, class, score and normalised corners. A negative
/// image index ends the list.
class Ssd final : public Detector {
 public:
  explicit Ssd(DecoderSetup& setup) : Detector(setup, {}), rows_(setup.output({-1, 7})) {}

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0) && rows[i][0] >= 0; ++i) {
      const auto row = rows[i];
      if (row[2] > threshold)
        found.push_back({in_pixels(corner_box(row.subspan(3)), sample), row[2], class_id(row[1])});
    }
    return found;
  }

  Output rows_;
};

/// Each row holds a box's corners. The score is a fifth value or a separate output, and an optional output
/// holds the class numbers.
class BoxesLabels final : public Detector {
 public:
  explicit BoxesLabels(DecoderSetup& setup)
      : Detector(setup, {}),
        normalised_(setup.settings().get("coordinates", "pixels").choice({"pixels", "normalized"}) == 1) {
    // The output of class numbers is usually called `labels`, but that card key holds the class names, so its
    // key is `class-ids`.
    for (const Port& port : setup.outputs().ports) {
      if (port.has_name("labels")) setup.settings().offer("class-ids", "labels", "the model's outputs");
    }
    if (setup.settings().has("class-ids")) ids_ = setup.output({-1}, "class-ids");
    boxes_ = setup.output({-1, -1}, "boxes");
    if (boxes_.size(1) == 4) scores_ = setup.output({-1}, "scores");
    boxes_.expect({-1, scores_ ? 4 : 5}, "");
    if (!ids_ && setup.unclaimed_outputs() > 0) ids_ = setup.output({-1}, "class-ids");
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = boxes_.read(sample);
    const auto column = [&](const Output& output) {
      return output ? std::optional(output.read(sample, same_row_count(boxes, 1))) : std::nullopt;
    };
    const std::optional<Array> scores = column(scores_);
    const std::optional<Array> ids = column(ids_);
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < boxes.size(0); ++i) {
      const float score = scores ? scores->values()[i] : boxes[i][4];
      if (!(score > threshold)) continue;
      const Box box = corner_box(boxes[i]);
      found.push_back(
          {normalised_ ? in_pixels(box, sample) : box, score, ids ? class_id(ids->values()[i]) : 0});
    }
    return found;
  }

  bool normalised_;
  Output boxes_;
  Output scores_;
  Output ids_;
};

/// One output holds normalised corners, and another the class scores, of which the first is the background's.
class Ultraface final : public Detector {
 public:
  explicit Ultraface(DecoderSetup& setup)
      : Detector(setup, {.threshold = 0.7F, .iou = 0.3F, .labels = "[face]"}),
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
    return found;
  }

  Output boxes_;
  Output scores_;
};

/// Each query has a normalised centre and size, and class logits. With softmax, the last logit means "no
/// object".
class Detr final : public Detector {
 public:
  explicit Detr(DecoderSetup& setup) : Detector(setup, {}) {
    Settings& settings = setup.settings();
    for (const Port& port : setup.outputs().ports) {
      if (port.has_name("pred_boxes")) settings.offer("boxes", "pred_boxes", "the model's outputs");
    }
    boxes_ = setup.output({-1, 4}, "boxes");
    logits_ = setup.output({-1, -1}, "logits");
    if (!classes().empty()) {
      settings.offer("activation", logits_.size(1) == classes().count() ? "sigmoid" : "softmax",
                     "the count of labels");
    }
    settings.require("decoder", {"activation"});
    softmax_ = settings.find("activation")->choice({"sigmoid", "softmax"}) == 1;
    logits_.expect({-1, classes().count() + (softmax_ ? 1 : 0)}, classes().reason());
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array boxes = boxes_.read(sample);
    const Array logits = logits_.read(sample, same_row_count(boxes, 2));
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < boxes.size(0); ++i) {
      const Box box = in_pixels(center_box(boxes[i]), sample);
      if (softmax_) {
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

  Output boxes_;
  Output logits_;
  bool softmax_ = false;
};

/// RT-DETR as Ultralytics exports it. Each row holds a normalised centre and size, and then a score and a
/// class number or, in older files, a score for each class.
class RtDetr final : public Detector {
 public:
  explicit RtDetr(DecoderSetup& setup)
      : Detector(setup, {.threshold = 0.25F, .max_objects = 300}), rows_(setup.output({-1, -1})) {
    if (rows_.size(1) != 6) rows_.expect({-1, classes().count() + 4}, classes().reason());
    rows_.expect_at_least(1, 5);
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
DecoderPtr make_ssd_decoder(DecoderSetup& setup) { return std::make_unique<Ssd>(setup); }
DecoderPtr make_boxes_labels_decoder(DecoderSetup& setup) { return std::make_unique<BoxesLabels>(setup); }
DecoderPtr make_ultraface_decoder(DecoderSetup& setup) { return std::make_unique<Ultraface>(setup); }
DecoderPtr make_detr_decoder(DecoderSetup& setup) { return std::make_unique<Detr>(setup); }
DecoderPtr make_rt_detr_decoder(DecoderSetup& setup) { return std::make_unique<RtDetr>(setup); }

}  // namespace ocellus
