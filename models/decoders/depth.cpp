// Monocular depth: a map with a distance for each pixel.
#include <algorithm>
#include <cmath>

#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Gives the median as an attribute, and a coarser map as a mask. The mask's classes are 256 levels from the
/// nearest cell to the farthest, and each is named by its depth.
class Depth final : public Decoder {
 public:
  explicit Depth(DecoderSetup& setup)
      : map_(setup.output({-1, -1})),
        base_attribute_(setup.attribute(map_, "depth")),
        longer_side_(setup.settings().integer("cells", 64, 1, ImageView::max_side)) {
    map_.expect_at_least(0, 2);
  }

  Decoded decode(const Sample& sample, const Thresholds& /*thresholds*/) const override {
    const Array map = map_.read(sample);
    const PixelRect& image = sample.placement.target;
    check(sample.width > 0, "the depth decoder needs a model that takes images");
    const double shrink =
        std::min(1.0, static_cast<double>(longer_side_) / std::max(image.width, image.height));
    const auto cells_along = [&](int pixels) {
      return std::max(1, static_cast<int>(std::lround(pixels * shrink)));
    };
    const int columns = cells_along(image.width);
    const int rows = cells_along(image.height);
    // Each cell takes the depth at its centre. The padding is left out.
    const auto index = [](int cell, int cells, int start, int pixels, int side, std::size_t size) {
      const double position = (start + (cell + 0.5) * pixels / cells) / side;
      return std::min(static_cast<std::size_t>(position * static_cast<double>(size)), size - 1);
    };
    std::vector<float> depths;
    for (int y = 0; y < rows; ++y) {
      const auto line = map[index(y, rows, image.y, image.height, sample.height, map.size(0))];
      for (int x = 0; x < columns; ++x)
        depths.push_back(line[index(x, columns, image.x, image.width, sample.width, map.size(1))]);
    }
    if (!std::ranges::all_of(depths, [](float depth) { return std::isfinite(depth); })) return {};

    Description description{.mask = levels_of(depths)};
    description.mask.area = Box::of(sample.placement.source);
    description.mask.width = columns;
    description.mask.height = rows;
    const auto median = depths.begin() + std::ssize(depths) / 2;
    std::ranges::nth_element(depths, median);
    Attribute& attribute = description.attributes.emplace_back(base_attribute_);
    attribute.value = *median;
    attribute.label = message("{:.4g}", *median);
    return {.description = std::move(description)};
  }

 private:
  /// The levels of positive depths have one ratio, so that near things keep their detail.
  static Mask levels_of(const std::vector<float>& depths) {
    constexpr int last_level = 255;
    const auto [nearest, farthest] = std::ranges::minmax(depths);
    const bool by_ratio = nearest > 0;
    const auto on_scale = [&](double depth) { return by_ratio ? std::log(depth) : depth; };
    const double start = on_scale(nearest);
    const double step = (on_scale(farthest) - start) / last_level;
    auto names = std::make_shared<Labels>();
    for (int level = 0; level <= last_level; ++level)
      names->push_back(message("{:.4g}", by_ratio ? std::exp(start + level * step) : start + level * step));
    auto cells = std::make_shared<std::vector<std::uint8_t>>();
    for (const float depth : depths)
      cells->push_back(
          static_cast<std::uint8_t>(step > 0 ? std::lround((on_scale(depth) - start) / step) : 0));
    return {.cells = std::move(cells), .classes = std::move(names)};
  }

  Output map_;
  Attribute base_attribute_;
  int longer_side_;
};

}  // namespace

DecoderPtr make_depth_decoder(DecoderSetup& setup) { return std::make_unique<Depth>(setup); }

}  // namespace ocellus
