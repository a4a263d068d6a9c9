// Detectors whose boxes are relative to the cells of grids over the input.
#include <algorithm>
#include <cmath>

#include "models/decoders/decoders.hpp"
#include "models/decoders/detector.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct Grid {
  int stride;
  std::size_t columns;
  std::size_t cells;

  Grid(int cell_side, int width, int height)
      : stride(cell_side),
        columns(static_cast<std::size_t>((width + stride - 1) / stride)),
        cells(columns * static_cast<std::size_t>((height + stride - 1) / stride)) {}

  /// Returns a point in input pixels. `offset` is x and y in cells, from the cell's top-left corner.
  Point point(std::size_t cell, std::span<const float> offset) const {
    const std::size_t row = cell / columns;
    const auto side = static_cast<float>(stride);
    return {(static_cast<float>(cell % columns) + offset[0]) * side,
            (static_cast<float>(row) + offset[1]) * side};
  }
  /// Decodes a box from the offset of its centre and the logarithms of its width and height, all in cells.
  Box box(std::size_t cell, std::span<const float> values) const {
    const auto side = static_cast<float>(stride);
    return Box::around(point(cell, values), std::exp(values[2]) * side, std::exp(values[3]) * side);
  }
};

class Yolox final : public Detector {
 public:
  explicit Yolox(DecoderSetup& setup) : Detector(setup, {.iou = 0.45F}), rows_(setup.output({-1, -1})) {
    for (const Yaml& stride : setup.settings().get("strides", "[8, 16, 32]").list()) {
      if (stride.integer() < 1 || stride.integer() > ImageView::max_side)
        stride.fail_expecting("a size in pixels");
      strides_.push_back(static_cast<int>(stride.integer()));
    }
    rows_.expect({-1, classes().count() + first_class}, classes().reason());
    if (setup.outputs().width > 0) {
      Output(rows_).expect({cells(setup.outputs().width, setup.outputs().height), -1},
                           message("at {}x{}", setup.outputs().width, setup.outputs().height));
    }
    rows_.expect_at_least(1, first_class + 1);
  }

 private:
  /// A row holds four box values and the objectness, and from this index on a score for each class.
  static constexpr std::int64_t first_class = 5;

  std::int64_t cells(int width, int height) const {
    std::size_t count = 0;
    for (const int stride : strides_) count += Grid(stride, width, height).cells;
    return static_cast<std::int64_t>(count);
  }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    const Array rows = rows_.read(sample, {cells(sample.width, sample.height), -1});
    std::vector<Candidate> found;
    std::size_t index = 0;
    for (const int stride : strides_) {
      const Grid grid(stride, sample.width, sample.height);
      for (std::size_t cell = 0; cell < grid.cells; ++cell) {
        const auto row = rows[index++];
        if (Candidate* added = add_best(row.subspan(first_class), row[4], threshold, found)) {
          added->box = grid.box(cell, row);
        }
      }
    }
    return found;
  }

  Output rows_;
  std::vector<int> strides_;
};

class Yunet final : public Detector {
 public:
  explicit Yunet(DecoderSetup& setup)
      : Detector(setup, {.threshold = 0.6F, .iou = 0.3F, .labels = "[face]"}) {
    for (const int stride : {8, 16, 32}) {
      const auto output = [&](std::string_view kind, std::int64_t values) {
        return setup.output({-1, values}, message("{}_{}", kind, stride));
      };
      levels_.push_back({stride, output("cls", 1), output("obj", 1), output("bbox", 4), output("kps", 10)});
      levels_.back().classes.expect({-1, classes().count()}, classes().reason());
    }
  }

 private:
  struct Level {
    int stride;
    Output classes;
    Output objectness;
    Output boxes;
    Output points;
  };

  static PartialShape rows_of(const Grid& grid) { return {static_cast<std::int64_t>(grid.cells), -1}; }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    std::vector<Candidate> found;
    for (std::size_t index = 0; index < levels_.size(); ++index) {
      const Level& level = levels_[index];
      const Grid grid(level.stride, sample.width, sample.height);
      const Array faces = level.classes.read(sample, rows_of(grid));
      const Array objects = level.objectness.read(sample, rows_of(grid));
      const Array boxes = level.boxes.read(sample, rows_of(grid));
      for (std::size_t cell = 0; cell < grid.cells; ++cell) {
        const float squared_score =
            std::clamp(faces[cell][0], 0.0F, 1.0F) * std::clamp(objects[cell][0], 0.0F, 1.0F);
        if (squared_score > threshold * threshold) {
          found.push_back(
              {grid.box(cell, boxes[cell]), std::sqrt(squared_score), 0, cell * levels_.size() + index});
        }
      }
    }
    return found;
  }

  bool describe(const Sample& sample, const Candidate& candidate, Description& description) const override {
    const Level& level = levels_[candidate.row % levels_.size()];
    const std::size_t cell = candidate.row / levels_.size();
    const Grid grid(level.stride, sample.width, sample.height);
    const Array points = level.points.read(sample, rows_of(grid));
    for (std::size_t i = 0; i < points.size(1); i += 2) {
      description.keypoints.push_back(keypoint_in_frame(
          sample.placement, grid.point(cell, points[cell].subspan(i)), candidate.confidence));
    }
    description.skeleton = skeleton_;
    return true;
  }

  std::vector<Level> levels_;
  std::shared_ptr<const Skeleton> skeleton_ = std::make_shared<Skeleton>(
      Skeleton{{"right_eye", "left_eye", "nose", "right_mouth_corner", "left_mouth_corner"}});
};

/// Decodes YOLOv3, v4 and v5 exported without their box decoding. Each level of the feature pyramid has one
/// output of shape {anchors * (5 + classes), rows, columns}.
class AnchorGrids final : public Detector {
 public:
  explicit AnchorGrids(DecoderSetup& setup)
      : Detector(setup, {.iou = 0.5F}),
        maps_(setup.every_output({-1, -1, -1})),
        yolov5_boxes_(setup.type() != "yolov3") {
    Settings& settings = setup.settings();
    settings.require("decoder", {"anchors", "masks", "labels"});
    logits_ = settings.get("activation", "none").choice({"none", "sigmoid"}) == 1;
    const std::vector<float> sizes = numbers_of(*settings.find("anchors"));
    // As in Darknet, `masks` holds indices into `anchors`, and says which anchors each output uses.
    const Yaml& masks = *settings.find("masks");
    for (const Yaml& mask : masks.list()) {
      const auto index = static_cast<std::size_t>(mask.integer());
      if (index >= sizes.size() / 2)
        mask.fail_expecting(message("an index into the {} anchors", sizes.size() / 2));
      anchors_.push_back({sizes[2 * index], sizes[2 * index + 1]});
    }
    if (anchors_.empty() || anchors_.size() % maps_.size() != 0) {
      masks.fail(message("expected the same number of anchors for each of the {} outputs", maps_.size()));
    }
    const auto anchors_per_level = std::ssize(anchors_) / std::ssize(maps_);
    for (Output& map : maps_) {
      map.expect({(classes().count() + 5) * anchors_per_level, -1, -1},
                 message("{} and {} anchors", classes().reason(), anchors_per_level));
    }
  }

 private:
  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    std::vector<Array> maps;
    maps.reserve(maps_.size());
    for (const Output& map : maps_) maps.push_back(map.read(sample));
    std::ranges::sort(maps, {}, [](const Array& map) { return map.size(1); });
    std::vector<Candidate> found;
    const std::size_t anchors_per_level = anchors_.size() / maps.size();
    for (std::size_t i = 0; i < anchors_.size(); ++i) {
      add_anchor(maps[i / anchors_per_level], i % anchors_per_level, anchors_[i], sample, threshold, found);
    }
    return found;
  }

  /// Adds the candidates of one anchor in every cell. `slot` is the anchor's index within its level.
  void add_anchor(const Array& map, std::size_t slot, Point anchor, const Sample& sample, float threshold,
                  std::vector<Candidate>& found) const {
    std::vector<float> scores(classes().labels().size());
    const std::size_t first = slot * (scores.size() + 5);
    const auto value = [&](std::size_t channel, std::size_t cell) {
      return logits_ ? sigmoid(map[first + channel][cell]) : map[first + channel][cell];
    };
    for (std::size_t cell = 0; cell < map[0].size(); ++cell) {
      const float objectness = value(4, cell);
      if (objectness <= threshold) continue;
      for (std::size_t i = 0; i < scores.size(); ++i) scores[i] = value(5 + i, cell);
      Candidate* added = add_best(scores, objectness, threshold, found);
      if (added == nullptr) continue;
      const auto position = [&](std::size_t channel, std::size_t index, int pixels, std::size_t count) {
        const float offset = yolov5_boxes_ ? value(channel, cell) * 2 - 0.5F : value(channel, cell);
        return (static_cast<float>(index) + offset) * static_cast<float>(pixels) / static_cast<float>(count);
      };
      const auto size_factor = [&](std::size_t channel) {
        return yolov5_boxes_ ? std::pow(value(channel, cell) * 2, 2.0F)
                             : std::exp(map[first + channel][cell]);
      };
      added->box = Box::around({position(0, cell % map.size(2), sample.width, map.size(2)),
                                position(1, cell / map.size(2), sample.height, map.size(1))},
                               anchor.x * size_factor(2), anchor.y * size_factor(3));
    }
  }

  std::vector<Output> maps_;
  /// The anchors' sizes in pixels, starting with the coarsest level.
  std::vector<Point> anchors_;
  /// Whether boxes use YOLOv5's formulas, with squared sizes, instead of YOLOv3's exponential ones.
  bool yolov5_boxes_;
  bool logits_ = false;
};

}  // namespace

DecoderPtr make_yolox_decoder(DecoderSetup& setup) { return std::make_unique<Yolox>(setup); }
DecoderPtr make_yunet_decoder(DecoderSetup& setup) { return std::make_unique<Yunet>(setup); }
DecoderPtr make_anchor_grid_decoder(DecoderSetup& setup) { return std::make_unique<AnchorGrids>(setup); }

}  // namespace ocellus
