// The heads of YOLOv8 and its successors. A head outputs either a column per anchor (centre, size, a score
// for each class, extras) or, if it is end-to-end, a row per object (corners, score, class, extras). The
// extras are keypoints, mask weights or an angle. Some converters transpose the columns into rows.
#include <algorithm>
#include <cmath>

#include "models/cards/graph_clues.hpp"
#include "models/decoders/box_decoder.hpp"
#include "models/decoders/box_rows.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::size_t score_group = 32;

/// Nearly all scores are low, and the compiler vectorises this test of a fixed number of them.
bool any_above(const float* scores, float threshold) {
  int count = 0;
  for (std::size_t i = 0; i < score_group; ++i) count += scores[i] > threshold ? 1 : 0;
  return count > 0;
}

constexpr std::int64_t box_values = 4;
constexpr std::int64_t end_to_end_values = 6;

/// A head's main output.
struct Head {
  /// `objectness_rows` is YOLOv5's format, which has the objectness before the class scores.
  enum class Format : std::uint8_t { columns, anchor_rows, objectness_rows, object_rows };

  Output output;
  std::size_t extras = 0;
  Format format = Format::columns;
  std::optional<float> iou = 0.7F;
  /// The rows of a transposed head with two classes are as long as object rows, so their values must tell.
  bool may_have_two_scores = false;

  /// The last axis tells the formats apart. There are 21 anchors for every 32x32 block of the input, which is
  /// far more than the length of a row.
  Head(const DecoderSetup& setup, Output main, std::int64_t extra_values)
      : output(std::move(main)), extras(static_cast<std::size_t>(extra_values)) {
    const Dimension classes = setup.class_names().count();
    const Dimension values = classes + box_values + extra_values;
    if (setup.type() == "yolov5-segment") {
      format = Format::objectness_rows;
      iou = 0.45F;
    } else if (output.size(1) == end_to_end_values + extra_values) {
      format = Format::object_rows;
      iou = iou_for_unsuppressed(output, setup.outputs());
      may_have_two_scores = iou && classes.compatible(2);
      // A single-class YOLOv5 has rows of the same length. It is recognised by its three rows per grid cell.
      const std::int64_t cells = std::int64_t{setup.outputs().width} * setup.outputs().height * 21 / 1024;
      check(
          output.size(0) != 3 * cells || !classes.compatible(1) || setup.settings().is_from_user("nms") ||
              class_count_behind(setup.outputs().ports[output.index()]),
          "the output '{}' may be YOLOv5's; set decoder.type to yolov5, or for DeepStream-Yolo's export set "
          "decoder.nms to per-class",
          output.name());
    } else if (values.is_static() && output.size(1) == values && output.size(0) != values) {
      format = Format::anchor_rows;
    }
  }
};

/// Whether every row has a class number sixth. If that is always 0 it may be a score, and then only corners
/// show that the rows are objects.
bool are_object_rows(const Array& rows) {
  bool has_second_class = false;
  bool has_corners = true;
  for (std::size_t i = 0; i < rows.size(0); ++i) {
    const auto row = rows[i];
    if (std::abs(row[5] - std::round(row[5])) > 0) return false;
    has_second_class |= row[5] > 0;
    if (row[4] > 0.25F && (row[2] < row[0] || row[3] < row[1])) has_corners = false;
  }
  return has_second_class || has_corners;
}

class Yolo : public BoxDecoder {
 public:
  Yolo(const DecoderSetup& setup, Head head, bool rotated = false)
      : BoxDecoder(setup, {.threshold = 0.25F,
                           .iou = head.iou,
                           .max_objects = 300,
                           .rotated = rotated,
                           .has_coordinates = head.extras == 0}),
        head_(std::move(head)),
        rotated_(rotated) {
    const auto extras = static_cast<std::int64_t>(head_.extras);
    if (head_.format == Head::Format::object_rows) {
      head_.output.expect({-1, end_to_end_values + extras}, "");
      setup.expect_class_count(head_.output, classes());
      has_centers_ = rotated_ || has_center_boxes(setup.settings());
      return;
    }
    if (setup.settings().has("box-format") && !has_center_boxes(setup.settings()))
      setup.settings().find("box-format")->fail("an output with a score for each class is read as center");
    if (head_.format != Head::Format::columns) {
      head_.output.expect({-1, classes().count() + static_cast<std::int64_t>(first_score()) + extras},
                          classes().reason());
      head_.output.expect_at_least(1, static_cast<std::int64_t>(first_score()) + 1 + extras);
      return;
    }
    const Dimension rows = head_.output.size(0);
    const Dimension columns = head_.output.size(1);
    try {
      expect_columns(extras);
    } catch (const Error& error) {
      if (extras > 0 || !rows.is_static() || !columns.is_static() || rows.size() <= columns.size()) throw;
      fail("{}; for rows with an objectness, set decoder.type to yolov5 or yolox{}", error.what(),
           classes().empty() ? ", and for rows without one give decoder.labels" : "");
    }
  }

 protected:
  /// Returns the values that follow a box's coordinates and class scores.
  std::vector<float> extras(const Sample& sample, const Candidate& candidate) const {
    const Array values = head_.output.read(sample);
    std::vector<float> found;
    for (std::size_t i = 0; i < head_.extras; ++i) {
      found.push_back(head_.format == Head::Format::columns
                          ? values[values.size(0) - head_.extras + i][candidate.row]
                          : values[candidate.row][values.size(1) - head_.extras + i]);
    }
    return found;
  }

 private:
  void expect_columns(std::int64_t extra_values) {
    head_.output.expect({classes().count() + box_values + extra_values, -1}, classes().reason());
    head_.output.expect_at_least(0, box_values + 1 + extra_values);
    if (classes().empty() && head_.output.size(0).is_static()) {
      // Without labels, the only way to reject a row-per-box output is to require more columns than rows.
      head_.output.expect_at_least(1, head_.output.size(0).size());
    }
  }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const final {
    const Array values = head_.output.read(sample);
    if (head_.format == Head::Format::columns) return from_columns(values, threshold);
    const bool has_objects =
        head_.format == Head::Format::object_rows && (!head_.may_have_two_scores || are_object_rows(values));
    return has_objects ? from_object_rows(values, threshold) : from_anchor_rows(values, threshold);
  }

  std::size_t first_score() const { return head_.format == Head::Format::objectness_rows ? 5 : 4; }

  std::vector<Candidate> from_anchor_rows(const Array& rows, float threshold) const {
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      const auto row = rows[i];
      const auto scores = row.subspan(first_score(), row.size() - first_score() - head_.extras);
      if (Candidate* added = add_best(scores, first_score() == 5 ? row[4] : 1, threshold, found))
        *added = {center_box(row), added->confidence, added->label, i, rotated_ ? row.back() : 0};
    }
    return found;
  }

  std::vector<Candidate> from_object_rows(const Array& rows, float threshold) const {
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < rows.size(0); ++i) {
      const auto row = rows[i];
      if (!(row[4] > threshold)) continue;
      found.push_back({has_centers_ ? center_box(row) : corner_box(row), row[4], class_id(row[5]), i,
                       rotated_ ? row[6] : 0});
    }
    if (!has_centers_) expect_corners(found, true);
    return found;
  }

  /// Reads the scores class by class, which is their order in memory.
  std::vector<Candidate> from_columns(const Array& values, float threshold) const {
    const std::size_t anchors = values.size(1);
    const std::size_t class_count = values.size(0) - box_values - head_.extras;
    std::vector<float> best(anchors, threshold);
    std::vector<std::size_t> labels(anchors, class_count);
    for (std::size_t label = 0; label < class_count; ++label) {
      const auto scores = values[box_values + label];
      for (std::size_t first = 0; first < anchors; first += score_group) {
        if (first + score_group <= anchors && !any_above(&scores[first], threshold)) continue;
        for (std::size_t i = first; i < std::min(first + score_group, anchors); ++i) {
          if (scores[i] > best[i]) std::tie(best[i], labels[i]) = std::pair(scores[i], label);
        }
      }
    }
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < anchors; ++i) {
      if (labels[i] == class_count) continue;
      found.push_back({Box::around({values[0][i], values[1][i]}, values[2][i], values[3][i]), best[i],
                       labels[i], i, rotated_ ? values[values.size(0) - 1][i] : 0});
    }
    return found;
  }

  Head head_;
  bool rotated_;
  /// Whether object rows start with a centre and a size.
  bool has_centers_ = false;
};

class YoloPose final : public Yolo {
 public:
  YoloPose(const DecoderSetup& setup, Output main, std::int64_t keypoints, std::int64_t values)
      : Yolo(setup, {setup, std::move(main), keypoints * values}),
        values_(static_cast<std::size_t>(values)),
        skeleton_(setup.skeleton(static_cast<std::size_t>(keypoints))) {}

 private:
  bool describe(const Sample& sample, const Candidate& candidate, Description& description) const override {
    const std::vector<float> points = extras(sample, candidate);
    for (std::size_t i = 0; i < points.size(); i += values_) {
      description.keypoints.push_back(keypoint_in_frame(sample.placement, Point{points[i], points[i + 1]},
                                                        values_ > 2 ? points[i + 2] : 1));
    }
    description.skeleton = skeleton_;
    return true;
  }

  /// The values per keypoint: x, y and, if there are three, a confidence.
  std::size_t values_;
  std::shared_ptr<const Skeleton> skeleton_;
};

/// The two prototype cells that a pixel lies between along one axis, and the weight of the second, for linear
/// interpolation.
struct PrototypeTap {
  std::size_t low;
  std::size_t high;
  float weight;

  PrototypeTap(int pixel, int pixels, std::size_t cells) {
    const float scale = static_cast<float>(cells) / static_cast<float>(pixels);
    const float position = std::max((static_cast<float>(pixel) + 0.5F) * scale - 0.5F, 0.0F);
    low = std::min(static_cast<std::size_t>(position), cells - 1);
    high = std::min(low + 1, cells - 1);
    weight = position - static_cast<float>(low);
  }
};

/// Instance segmentation. The low-resolution prototypes are summed with the box's weights and upsampled to
/// the input's size. The mask is the pixels inside the box where that sum is positive.
class YoloSegment final : public Yolo {
 public:
  YoloSegment(const DecoderSetup& setup, Output main, Output prototypes)
      : Yolo(setup, {setup, std::move(main), prototypes.size(0).size()}),
        prototypes_(std::move(prototypes)) {}

 private:
  bool describe(const Sample& sample, const Candidate& candidate, Description& description) const override {
    const Box inside = intersection(candidate.box, Box::of(sample.placement.target));
    const Box area{std::ceil(inside.x0), std::ceil(inside.y0), std::ceil(inside.x1), std::ceil(inside.y1)};
    if (area.empty()) return false;
    const PixelRect pixels = area.rounded();
    auto cells =
        std::make_shared<std::vector<std::uint8_t>>(compute_mask(sample, extras(sample, candidate), pixels));
    if (std::ranges::find(*cells, 1) == cells->end()) return false;
    description.mask = {to_frame(sample.placement, area), pixels.width, pixels.height, std::move(cells)};
    return true;
  }

  std::vector<std::uint8_t> compute_mask(const Sample& sample, const std::vector<float>& weights,
                                         const PixelRect& pixels) const {
    const Array prototypes = prototypes_.read(sample);
    std::vector<PrototypeTap> columns;
    std::vector<PrototypeTap> rows;
    for (int x = pixels.x; x < pixels.x + pixels.width; ++x)
      columns.emplace_back(x, sample.width, prototypes.size(2));
    for (int y = pixels.y; y < pixels.y + pixels.height; ++y)
      rows.emplace_back(y, sample.height, prototypes.size(1));

    // Only the cells under the box are summed.
    const std::size_t left = columns.front().low;
    const std::size_t top = rows.front().low;
    const std::size_t width = columns.back().high + 1 - left;
    const std::size_t height = rows.back().high + 1 - top;
    std::vector<float> sums(width * height);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for (std::size_t y = 0; y < height; ++y) {
        const auto line = prototypes[i].subspan((top + y) * prototypes.size(2) + left, width);
        for (std::size_t x = 0; x < width; ++x) sums[y * width + x] += weights[i] * line[x];
      }
    }

    std::vector<std::uint8_t> cells;
    cells.reserve(rows.size() * columns.size());
    std::vector<float> line(width);
    const auto mix = [](float low, float high, float weight) { return low + (high - low) * weight; };
    for (const PrototypeTap& row : rows) {
      for (std::size_t x = 0; x < width; ++x) {
        line[x] = mix(sums[(row.low - top) * width + x], sums[(row.high - top) * width + x], row.weight);
      }
      for (const PrototypeTap& column : columns) {
        cells.push_back(mix(line[column.low - left], line[column.high - left], column.weight) > 0 ? 1 : 0);
      }
    }
    return cells;
  }

  Output prototypes_;
};

}  // namespace

DecoderPtr make_yolo_decoder(DecoderSetup& setup) {
  return std::make_unique<Yolo>(setup, Head(setup, setup.output({-1, -1}), 0));
}

DecoderPtr make_yolo_oriented_decoder(DecoderSetup& setup) {
  return std::make_unique<Yolo>(setup, Head(setup, setup.output({-1, -1}), 1), true);
}

DecoderPtr make_yolo_pose_decoder(DecoderSetup& setup) {
  setup.settings().get("keypoints", "17");
  const std::int64_t values = setup.settings().integer("keypoint-values", 3, 2, 3);
  return std::make_unique<YoloPose>(setup, setup.output({-1, -1}), setup.keypoint_count().size(), values);
}

DecoderPtr make_yolo_segment_decoder(DecoderSetup& setup) {
  constexpr std::int64_t default_prototypes = 32;
  Output main = setup.output({-1, -1});
  Output prototypes = setup.output({-1, -1, -1}, "prototypes");
  if (!prototypes.size(0).is_static()) prototypes.expect({default_prototypes, -1, -1}, "");
  prototypes.expect({prototypes.size(0), -1, -1}, "");
  return std::make_unique<YoloSegment>(setup, std::move(main), std::move(prototypes));
}

}  // namespace ocellus
