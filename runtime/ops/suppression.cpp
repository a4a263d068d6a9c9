#include "runtime/ops/suppression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "runtime/core/sorting.hpp"
#include "runtime/ops/corner_box.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

struct Selected {
  float score = 0;
  std::int64_t image = 0;
  std::int64_t label = 0;
  std::int64_t index = 0;
  CornerBox box;

  /// The better box is the lesser.
  bool operator<(const Selected& other) const {
    return std::tuple(-score, image, label, index) <
           std::tuple(-other.score, other.image, other.label, other.index);
  }
};

using Selection = std::vector<Selected>;

float extra_pixel(const ClassSelection& selection) { return selection.normalized ? 0 : 1; }

std::vector<TensorInfo> infer_selection(const ClassSelection& selection, Infos inputs) {
  const std::string& order = selection.sort_result_type;
  check(order == "none" || order == "score" || order == "classid",
        "expected an order of none, score or classid, found '{}'", order);
  expect_float(inputs[0], "the boxes");
  const PartialShape boxes = expect_shape(inputs[0], {-1, -1, 4}, "the boxes");
  Dimension images = boxes[0];
  if (inputs.size() > 2) {
    expect_shape(inputs[1], {boxes[0], boxes[1]}, "the scores");
    expect_integer(inputs[2], "the numbers of boxes");
    images = expect_rank(inputs[2], 1, "the numbers of boxes")[0];
  } else {
    expect_shape(inputs[1], {boxes[0], -1, boxes[1]}, "the scores");
  }
  return {{inputs[0].type, {-1, 6}}, {selection.output_type, {-1, 1}}, {selection.output_type, {images}}};
}

/// The boxes and scores of MulticlassNms or MatrixNms, in either of their arrangements.
class ClassBoxes {
 public:
  explicit ClassBoxes(Tensors inputs)
      : boxes_(inputs[0]),
        scores_(inputs[1]),
        shared_(inputs.size() == 2),
        length_(inputs[0].shape()[1]),
        classes_(inputs[1].shape()[shared_ ? 1 : 0]) {
    const Shape counts = shared_ ? Shape(static_cast<std::size_t>(inputs[0].shape()[0]), length_)
                                 : inputs[2].to_vector<std::int64_t>();
    for (const std::int64_t count : counts) {
      check(shared_ || (count >= 0 && count <= length_ - starts_.back()),
            "the images cannot have {} of {} boxes", counts, length_);
      starts_.push_back(starts_.back() + count);
    }
  }

  std::int64_t images() const { return std::ssize(starts_) - 1; }
  std::int64_t classes() const { return length_ > 0 ? classes_ : 0; }

  /// The boxes that score at least `threshold`.
  Selection candidates(std::int64_t image, std::int64_t label, float threshold) const {
    Selection found;
    const std::int64_t first = starts_[static_cast<std::size_t>(image)];
    for (std::int64_t i = first; i < starts_[static_cast<std::size_t>(image) + 1]; ++i) {
      const std::int64_t row = shared_ ? i : label * length_ + i;
      const float score = scores_[shared_ ? (image * classes_ + label) * length_ + i - first : row];
      const float* box = &boxes_[4 * row];
      if (score >= threshold)
        found.push_back(
            {score, image, label, shared_ ? i : i * classes_ + label, {box[0], box[1], box[2], box[3]}});
    }
    return found;
  }

 private:
  Elements<float> boxes_;
  Elements<float> scores_;
  bool shared_;
  std::int64_t length_;
  std::int64_t classes_;
  Shape starts_{0};  ///< The first box of each image, and the end of the last.
};

/// Applies `suppress` to the sorted candidates of each image and class. Returns each image's best, by score.
template <class Suppress>
Selection select_by_class(const ClassSelection& selection, const ClassBoxes& boxes, float threshold,
                          const Suppress& suppress) {
  Selection all;
  for (std::int64_t image = 0; image < boxes.images(); ++image) {
    Selection kept;
    for (std::int64_t label = 0; label < boxes.classes(); ++label) {
      if (label == selection.background_class) continue;
      Selection candidates = boxes.candidates(image, label, threshold);
      sort_first(candidates, selection.nms_top_k);
      std::ranges::copy(suppress(candidates), std::back_inserter(kept));
    }
    sort_first(kept, selection.keep_top_k);
    all.insert(all.end(), kept.begin(), kept.end());
  }
  return all;
}

void write_selection(const ClassSelection& selection, Selection kept, Tensors outputs) {
  if (selection.sort_result_across_batch && selection.sort_result_type == "score") sort_first(kept, -1);
  if (selection.sort_result_across_batch && selection.sort_result_type == "classid")
    sort_stably_by(kept, &Selected::label);
  std::vector<float> rows;
  Shape indices;
  Shape counts(outputs[2].size());
  for (const auto& [score, image, label, index, box] : kept) {
    rows.insert(rows.end(), {real(label), score, box.top, box.left, box.bottom, box.right});
    indices.push_back(index);
    ++counts[static_cast<std::size_t>(image)];
  }
  outputs[0].copy_from(Tensor::of({std::ssize(kept), 6}, rows));
  outputs[1].copy_from(Tensor::of({std::ssize(kept), 1}, indices));
  outputs[2].assign(counts);
}

/// Decodes the boxes of a Proposal. Under TensorFlow's conventions the first coordinate is y, and otherwise
/// x.
class ProposalDecoder {
 public:
  ProposalDecoder(const Proposal& op, const std::vector<float>& image)
      : op_(op),
        tensorflow_(op.framework == "tensorflow"),
        size_{image[tensorflow_ ? 0 : 1], image[tensorflow_ ? 1 : 0]},
        least_{real(op.min_size) * image[image.size() == 4 ? 3 : 2], real(op.min_size) * image[2]} {
    check(image[0] > 0 && image[1] > 0, "expected a positive image size, found {}x{}", image[1], image[0]);
    const auto rounded = [&](float side) { return tensorflow_ ? side : std::round(side); };
    for (const float ratio : op.ratio) {
      const float first = rounded(std::sqrt(real(op.base_size) * real(op.base_size) / ratio));
      for (const float scale : op.scale) anchors_.push_back({first * scale, rounded(first * ratio) * scale});
    }
  }

  float extra() const { return tensorflow_ ? 0 : 1; }

  /// Every box of one image. `scores` starts after those of the background.
  Selection decode(const float* scores, const float* offsets, std::int64_t height, std::int64_t width) const {
    Selection boxes;
    const std::int64_t plane = height * width;
    for (std::int64_t cell = 0; cell < plane; ++cell) {
      std::array place{cell % width, cell / width};
      if (tensorflow_) std::swap(place[0], place[1]);
      for (std::int64_t a = 0; const std::array<float, 2>& anchor : anchors_) {
        const float* offset = offsets + 4 * a * plane + cell;
        const auto [top, bottom] = side(0, place[0], anchor[0], offset[0], offset[2 * plane]);
        const auto [left, right] = side(1, place[1], anchor[1], offset[plane], offset[3 * plane]);
        const float score = scores[a++ * plane + cell];
        const bool counts =
            bottom - top + extra() >= least_[0] && right - left + extra() >= least_[1] && !std::isnan(score);
        boxes.push_back(
            {.score = counts ? score : 0, .index = std::ssize(boxes), .box = {top, left, bottom, right}});
      }
    }
    return boxes;
  }

  float for_output(std::size_t axis, float corner) const {
    if (op_.clip_after_nms) corner = clipped(corner, size_[axis]);
    return op_.normalize ? corner / size_[axis] : corner;
  }

 private:
  static float clipped(float x, float limit) { return std::max(std::min(x, limit), 0.0F); }

  /// The two ends of a box along one axis.
  std::pair<float, float> side(std::size_t axis, std::int64_t cell, float anchor, float shift,
                               float growth) const {
    const float middle =
        real(cell) * real(op_.feat_stride) + (tensorflow_ ? 0 : (real(op_.base_size) - 1) / 2);
    float from = middle - (anchor - extra()) / 2;
    float to = middle + (anchor - extra()) / 2;
    if (tensorflow_) std::tie(from, to) = std::pair(clipped(from, size_[axis]), clipped(to, size_[axis]));
    const float length = to - from + extra();
    const float centre = from + length / 2 + shift / op_.box_coordinate_scale * length;
    const float half = std::exp(growth / op_.box_size_scale) * length / 2;
    if (!op_.clip_before_nms) return {centre - half, centre + half};
    return {clipped(centre - half, size_[axis] - extra()), clipped(centre + half, size_[axis] - extra())};
  }

  const Proposal& op_;
  bool tensorflow_;
  /// Along each axis: the image's size, a box's least size, and the size of each anchor.
  std::array<float, 2> size_;
  std::array<float, 2> least_;
  std::vector<std::array<float, 2>> anchors_;
};

}  // namespace

void ClassSelection::fields(Fields& field) {
  field("score_threshold", score_threshold);
  field("nms_top_k", nms_top_k);
  field("keep_top_k", keep_top_k);
  field("background_class", background_class);
  field("normalized", normalized);
  field("sort_result_type", sort_result_type);
  field("sort_result_across_batch", sort_result_across_batch);
  field("output_type", output_type);
}

void MulticlassNms::fields(Fields& field) {
  selection.fields(field);
  field("iou_threshold", iou_threshold);
  field("nms_eta", nms_eta);
}

std::vector<TensorInfo> MulticlassNms::infer(Infos inputs) const {
  expect_inputs(inputs, 2, 3);
  return infer_selection(selection, inputs);
}

void MulticlassNms::evaluate(Tensors inputs, Tensors outputs) const {
  const auto suppress = [&](const Selection& candidates) {
    Selection kept;
    float threshold = iou_threshold;
    for (const Selected& candidate : candidates) {
      const auto hides = [&](const Selected& better) {
        return candidate.box.iou(better.box, extra_pixel(selection)) >= threshold;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(candidate);
      if (nms_eta < 1 && threshold > 0.5F) threshold *= nms_eta;
    }
    return kept;
  };
  Selection kept = select_by_class(selection, ClassBoxes(inputs), selection.score_threshold, suppress);
  if (selection.sort_result_type == "classid")
    sort_stably_by(kept, [](const Selected& one) { return std::pair(one.image, one.label); });
  write_selection(selection, std::move(kept), outputs);
}

void MatrixNms::fields(Fields& field) {
  selection.fields(field);
  field("decay_function", decay_function);
  field("gaussian_sigma", gaussian_sigma);
  field("post_threshold", post_threshold);
}

std::vector<TensorInfo> MatrixNms::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  check(decay_function == "linear" || decay_function == "gaussian",
        "expected a linear or a gaussian decay, found '{}'", decay_function);
  return infer_selection(selection, inputs);
}

void MatrixNms::evaluate(Tensors inputs, Tensors outputs) const {
  const bool linear = decay_function == "linear";
  const auto lower_scores = [&](const Selection& candidates) {
    Selection kept;
    std::vector<float> covered;  // For each candidate so far, its largest IoU with a better one.
    for (Selected candidate : candidates) {
      float largest = 0;
      float decay = 1;
      for (std::size_t i = 0; i < covered.size(); ++i) {
        if (!candidate.box.touches(candidates[i].box)) continue;
        const float iou = candidate.box.iou(candidates[i].box, extra_pixel(selection));
        largest = std::max(largest, iou);
        decay = std::min(decay, linear ? (1 - iou) / (1 - covered[i] + 1e-10F)
                                       : std::exp((covered[i] * covered[i] - iou * iou) * gaussian_sigma));
      }
      covered.push_back(largest);
      candidate.score *= decay;
      if (candidate.score > post_threshold) kept.push_back(candidate);
    }
    return kept;
  };
  // Unlike in MulticlassNms, a score must exceed the threshold, and OpenVINO sorts by class only across
  // images.
  const float threshold = std::nextafter(selection.score_threshold, HUGE_VALF);
  write_selection(selection, select_by_class(selection, ClassBoxes(inputs), threshold, lower_scores),
                  outputs);
}

void Proposal::fields(Fields& field) {
  field("base_size", base_size);
  field("ratio", ratio);
  field("scale", scale);
  field("feat_stride", feat_stride);
  field("min_size", min_size);
  field("pre_nms_topn", pre_nms_topn);
  field("post_nms_topn", post_nms_topn);
  field("nms_thresh", nms_thresh);
  field("clip_before_nms", clip_before_nms);
  field("clip_after_nms", clip_after_nms);
  field("normalize", normalize);
  field("box_size_scale", box_size_scale);
  field("box_coordinate_scale", box_coordinate_scale);
  field("framework", framework);
}

std::vector<TensorInfo> Proposal::infer(Infos inputs) const {
  expect_inputs(inputs, 3);
  expect_float(inputs[0], "the scores");
  if (!framework.empty() && framework != "tensorflow")
    unsupported("framework '{}' is not supported", framework);
  check(pre_nms_topn > 0 && post_nms_topn > 0, "expected positive numbers of boxes, found {} and {}",
        pre_nms_topn, post_nms_topn);
  const Dimension anchors = checked_product(std::ssize(ratio), std::ssize(scale));
  const PartialShape scores = expect_shape(inputs[0], {-1, anchors * 2, -1, -1}, "the scores");
  expect_shape(inputs[1], {scores[0], anchors * 4, scores[2], scores[3]}, "the offsets");
  check(!inputs[2].shape.is_static() || element_count(inputs[2].shape.to_shape()) >= 3,
        "expected the image's height, width and scale, found {}", inputs[2]);
  const Dimension rows = scores[0] * post_nms_topn;
  return {{inputs[0].type, {rows, 5}}, {inputs[0].type, {rows}}};
}

void Proposal::evaluate(Tensors inputs, Tensors outputs) const {
  const ProposalDecoder decoder(*this, inputs[2].to_vector<float>());
  const Shape& shape = inputs[0].shape();
  const std::int64_t count = shape[1] / 2 * shape[2] * shape[3];
  const Elements<float> scores(inputs[0]);
  const Elements<float> offsets(inputs[1]);
  std::vector<float> rows;
  std::vector<float> kept_scores;
  for (std::int64_t image = 0; image < shape[0]; ++image) {
    Selection candidates = decoder.decode(scores.begin() + (2 * image + 1) * count,
                                          offsets.begin() + 4 * image * count, shape[2], shape[3]);
    sort_first(candidates, pre_nms_topn);
    std::vector<CornerBox> kept;
    for (const Selected& candidate : candidates) {
      if (std::ssize(kept) == post_nms_topn) break;
      const CornerBox& box = candidate.box;
      const auto hides = [&](const CornerBox& better) {
        return box.touches(better) && box.iou(better, decoder.extra()) > nms_thresh;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      rows.insert(rows.end(), {real(image), decoder.for_output(0, box.top), decoder.for_output(1, box.left),
                               decoder.for_output(0, box.bottom), decoder.for_output(1, box.right)});
      kept_scores.push_back(candidate.score);
    }
    if (std::ssize(kept) < post_nms_topn) rows.push_back(-1);
    kept_scores.resize(static_cast<std::size_t>((image + 1) * post_nms_topn));
    rows.resize(5 * kept_scores.size());
  }
  outputs[0].assign(rows);
  outputs[1].assign(kept_scores);
}

}  // namespace ocellus::op
