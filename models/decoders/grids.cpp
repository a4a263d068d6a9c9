// Detectors whose boxes are relative to the cells of grids over the input.
#include <algorithm>
#include <cmath>

#include "models/decoders/box_decoder.hpp"
#include "models/decoders/decoders.hpp"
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

class Yolox final : public BoxDecoder {
 public:
  explicit Yolox(DecoderSetup& setup) : BoxDecoder(setup, {.iou = 0.45F}), rows_(setup.output({-1, -1})) {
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
    // The last row is the bottom right cell's, so its centre lies near that corner if it is in pixels.
    const auto is_near = [](float value, int side) {
      return side >= 64 && std::abs(value / static_cast<float>(side) - 1) < 0.5F;
    };
    check(rows.size(0) == 0 || !is_near(rows[rows.size(0) - 1][0], sample.width) ||
              !is_near(rows[rows.size(0) - 1][1], sample.height),
          "the model's boxes are in pixels, and not relative to grid cells; set decoder.type to yolov5");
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

class Yunet final : public BoxDecoder {
 public:
  explicit Yunet(DecoderSetup& setup)
      : BoxDecoder(setup, {.threshold = 0.6F, .iou = 0.3F, .labels = "[face]"}) {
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

}  // namespace

DecoderPtr make_yolox_decoder(DecoderSetup& setup) { return std::make_unique<Yolox>(setup); }
DecoderPtr make_yunet_decoder(DecoderSetup& setup) { return std::make_unique<Yunet>(setup); }

}  // namespace ocellus
