// YOLOv2 to v7 exported without their box decoding. Each level of the feature pyramid is one output, which
// holds for every cell and anchor the box, the objectness and a score for each class.
#include <algorithm>
#include <cmath>

#include "models/decoders/box_decoder.hpp"
#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The size of a level's grid, and the distances between neighbouring elements along each of its axes.
struct LevelLayout {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t anchor_step = 0;
  std::size_t cell_step = 0;
  std::size_t value_step = 0;
};

class AnchorGrids final : public BoxDecoder {
 public:
  explicit AnchorGrids(DecoderSetup& setup)
      : BoxDecoder(setup, {.iou = 0.5F}),
        maps_(setup.every_output({-1, -1, -1, -1})),
        anchors_in_cells_(setup.type() == "yolov2"),
        yolov5_boxes_(setup.type() == "yolov5-grids") {
    Settings& settings = setup.settings();
    settings.require("decoder", {"anchors", anchors_in_cells_ ? "anchors" : "masks", "labels"});
    logits_ = settings.get("activation", "none").choice({"none", "sigmoid"}) == 1;
    // YOLOv2's classes exclude each other.
    const char* fallback = !logits_ ? "none" : anchors_in_cells_ ? "softmax" : "sigmoid";
    class_activation_ = static_cast<ClassActivation>(
        settings.get("class-activation", fallback).choice({"none", "sigmoid", "softmax"}));
    prefers_channels_last_ = settings.has("layout") && settings.find("layout")->choice({"NCHW", "NHWC"}) == 1;
    read_anchors(settings);
    for (Output& map : maps_) {
      map.expect_at_least(0, 1);
      const PartialShape shape{map.size(0), map.size(1), map.size(2), map.size(3)};
      if (shape.is_static() && setup.outputs().width > 0)
        layout_of(map, shape.to_shape(), setup.outputs().width, setup.outputs().height);
    }
  }

 private:
  enum class ClassActivation : std::uint8_t { none, sigmoid, softmax };

  void read_anchors(Settings& settings) {
    const Yaml& anchors = *settings.find("anchors");
    const std::vector<float> sizes = numbers_of(anchors);
    if (sizes.size() % 2 != 0) anchors.fail_expecting("a width and a height for each anchor");
    for (std::size_t i = 0; anchors_in_cells_ && i < sizes.size(); i += 2)
      anchors_.push_back({sizes[i], sizes[i + 1]});
    // As in Darknet, `masks` holds indices into `anchors`, and says which anchors each output uses.
    const Yaml& masks = anchors_in_cells_ ? anchors : *settings.find("masks");
    for (std::size_t i = 0; !anchors_in_cells_ && i < masks.list().size(); ++i) {
      const auto index = static_cast<std::size_t>(masks.items[i].integer());
      if (index >= sizes.size() / 2)
        masks.items[i].fail_expecting(message("an index into the {} anchors", sizes.size() / 2));
      anchors_.push_back({sizes[2 * index], sizes[2 * index + 1]});
    }
    if (anchors_.empty() || anchors_.size() % maps_.size() != 0)
      masks.fail(message("expected the same number of anchors for each of the {} outputs", maps_.size()));
  }

  std::size_t anchors_per_level() const { return anchors_.size() / maps_.size(); }

  /// `shape` has four axes, of which the leading ones may have been added with size 1.
  LevelLayout layout_of(const Output& map, const Shape& shape, int width, int height) const {
    const std::size_t anchors = anchors_per_level();
    const std::size_t values = classes().labels().size() + 5;
    const std::size_t channels = anchors * values;
    std::array<std::size_t, 4> sizes{};
    std::ranges::copy(shape, sizes.begin());
    const auto [a, b, c, d] = sizes;
    const auto planar = [&](std::size_t rows, std::size_t columns) {
      return LevelLayout{rows, columns, values * rows * columns, 1, rows * columns};
    };
    if (a == 1 && d == channels && (b != channels || prefers_channels_last_))
      return {b, c, values, channels, 1};
    if (a == 1 && b == channels) return planar(c, d);
    if (a == anchors && d == values) return {b, c, b * c * values, values, 1};
    if (c == anchors && d == values) return {a, b, values, channels, 1};
    // OpenVINO's RegionYolo flattens YOLOv2's planes.
    for (int stride = 4; a * b * c == 1 && stride <= 64; stride *= 2) {
      const auto rows = static_cast<std::size_t>(height / stride);
      const auto columns = static_cast<std::size_t>(width / stride);
      if (rows * columns * channels == d) return planar(rows, columns);
    }
    fail("expected the output '{}' to have {} values in each cell {} and {} anchors, but it is {}",
         map.name(), channels, classes().reason(), anchors, shape);
  }

  std::vector<Candidate> candidates(const Sample& sample, float threshold) const override {
    std::vector<std::pair<LevelLayout, Array>> levels;
    for (const Output& map : maps_) {
      const Array values = map.read(sample);
      Shape shape;
      for (std::size_t axis = 0; axis < 4; ++axis)
        shape.push_back(static_cast<std::int64_t>(values.size(axis)));
      levels.emplace_back(layout_of(map, shape, sample.width, sample.height), values);
    }
    std::ranges::sort(levels, {}, [](const auto& level) { return level.first.rows; });
    std::vector<Candidate> found;
    for (std::size_t i = 0; i < anchors_.size(); ++i) {
      const auto& [layout, values] = levels[i / anchors_per_level()];
      add_anchor(values.values().subspan(i % anchors_per_level() * layout.anchor_step), layout, anchors_[i],
                 sample, threshold, found);
    }
    return found;
  }

  /// Adds the candidates of one anchor in every cell. `values` starts at that anchor's first value.
  void add_anchor(std::span<const float> values, const LevelLayout& layout, Point anchor,
                  const Sample& sample, float threshold, std::vector<Candidate>& found) const {
    const Point cell_size{static_cast<float>(sample.width) / static_cast<float>(layout.columns),
                          static_cast<float>(sample.height) / static_cast<float>(layout.rows)};
    if (anchors_in_cells_) anchor = {anchor.x * cell_size.x, anchor.y * cell_size.y};
    std::vector<float> scores(classes().labels().size());
    for (std::size_t cell = 0; cell < layout.rows * layout.columns; ++cell) {
      const auto raw = [&](std::size_t index) {
        return values[cell * layout.cell_step + index * layout.value_step];
      };
      const auto value = [&](std::size_t index) { return logits_ ? sigmoid(raw(index)) : raw(index); };
      if (!(value(4) > threshold)) continue;
      for (std::size_t i = 0; i < scores.size(); ++i)
        scores[i] = class_activation_ == ClassActivation::sigmoid ? sigmoid(raw(5 + i)) : raw(5 + i);
      if (class_activation_ == ClassActivation::softmax) scores = softmax(scores);
      Candidate* added = add_best(scores, value(4), threshold, found);
      if (added == nullptr) continue;
      const auto position = [&](std::size_t index, std::size_t place) {
        return static_cast<float>(place) + (yolov5_boxes_ ? value(index) * 2 - 0.5F : value(index));
      };
      const auto size_factor = [&](std::size_t index) {
        return yolov5_boxes_ ? std::pow(value(index) * 2, 2.0F) : std::exp(raw(index));
      };
      added->box = Box::around({position(0, cell % layout.columns) * cell_size.x,
                                position(1, cell / layout.columns) * cell_size.y},
                               anchor.x * size_factor(2), anchor.y * size_factor(3));
    }
  }

  std::vector<Output> maps_;
  /// The anchors' sizes, starting with the coarsest level.
  std::vector<Point> anchors_;
  /// YOLOv2 measures its anchors in cells, and its successors in pixels.
  bool anchors_in_cells_;
  /// Whether boxes use YOLOv5's formulas, with squared sizes, instead of YOLOv3's exponential ones.
  bool yolov5_boxes_;
  bool logits_ = false;
  ClassActivation class_activation_ = ClassActivation::none;
  /// It decides only for a grid whose side equals its number of channels.
  bool prefers_channels_last_ = false;
};

}  // namespace

DecoderPtr make_anchor_grid_decoder(DecoderSetup& setup) { return std::make_unique<AnchorGrids>(setup); }

}  // namespace ocellus
