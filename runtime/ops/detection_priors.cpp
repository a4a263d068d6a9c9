#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/detection.hpp"

namespace ocellus::op {
namespace {

constexpr std::size_t max_anchors = 1 << 16;

/// An anchor box in pixels. x and y are its offset from the centre of its cell.
struct Anchor {
  float width = 0;
  float height = 0;
  float x = 0;
  float y = 0;
  bool clip = false;
};

struct Size {
  float height;
  float width;

  explicit Size(const Tensor& sizes)
      : height(sizes.to_vector<float>()[0]), width(sizes.to_vector<float>()[1]) {}
};

struct Grid {
  float step_x;
  float step_y;
  float offset;
};

void add(std::vector<Anchor>& anchors, const Anchor& anchor) {
  check(anchors.size() < max_anchors, "a cell has more than {} anchors", max_anchors);
  anchors.push_back(anchor);
}

/// The distinct aspect ratios, starting with 1.
std::vector<float> ratios_of(const PriorBox& op) {
  check(op.aspect_ratio.size() < 1024, "{} aspect ratios are too many", op.aspect_ratio.size());
  std::vector<float> ratios{1};
  for (const float ratio : op.aspect_ratio) {
    if (std::ranges::any_of(ratios, [&](float seen) { return std::abs(seen - ratio) < 1e-6F; })) continue;
    ratios.push_back(ratio);
    if (op.flip) ratios.push_back(1 / ratio);
  }
  return ratios;
}

/// Adds a grid of density x density anchors for each ratio, placed on whole pixels as Caffe does.
void add_dense(std::vector<Anchor>& anchors, float size, float density, const std::vector<float>& ratios) {
  check(density >= 1 && density <= 256, "density {} is not from 1 to 256", density);
  const int count = static_cast<int>(density);
  const float shift = std::trunc(size / std::trunc(density));
  const auto place = [&](int index) {
    return shift * (static_cast<float>(index) + 0.5F) - std::trunc(size / 2);
  };
  for (const float ratio : ratios) {
    for (int i = 0; i < count * count; ++i) {
      add(anchors,
          {size * std::sqrt(ratio), size / std::sqrt(ratio), place(i % count), place(i / count), true});
    }
  }
}

std::vector<Anchor> anchors_of(const PriorBox& op, float image_height) {
  const std::vector<float> ratios = ratios_of(op);
  check(op.density.size() >= op.fixed_size.size(), "there are {} fixed sizes, but {} densities",
        op.fixed_size.size(), op.density.size());
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < op.fixed_size.size(); ++i) {
    add_dense(anchors, op.fixed_size[i], op.density[i], op.fixed_ratio.empty() ? ratios : op.fixed_ratio);
  }
  const float unit = op.scale_all_sizes ? 1 : image_height;
  for (std::size_t i = 0; i < op.min_size.size(); ++i) {
    const float size = op.min_size[i] * unit;
    const auto add_large = [&] {
      if (i >= op.max_size.size()) return;
      const float side = std::sqrt(size * op.max_size[i]);
      add(anchors, {side, side});
    };
    add(anchors, {size, size});
    if (op.min_max_aspect_ratios_order) add_large();
    if (op.scale_all_sizes || i + 1 == op.min_size.size()) {
      const float base = op.scale_all_sizes ? size : op.min_size[0] * unit;
      for (const float ratio : std::span(ratios).subspan(1)) {
        add(anchors, {base * std::sqrt(ratio), base / std::sqrt(ratio)});
      }
    }
    if (!op.min_max_aspect_ratios_order) add_large();
  }
  return anchors;
}

std::vector<TensorInfo> infer_priors(Infos inputs, std::size_t anchors, const std::vector<float>& variance) {
  expect_inputs(inputs, 2);
  for (const TensorInfo& input : inputs) {
    check(is_integer(input.type) && input.shape.compatible({2}), "expected a height and a width, found {}",
          input);
  }
  check(variance.size() <= 1 || variance.size() == 4, "expected 0, 1 or 4 variances, found {}",
        variance.size());
  Dimension count = 4 * static_cast<std::int64_t>(anchors);
  for (const auto& size : inputs[0].integers().value_or(std::vector<std::optional<std::int64_t>>(2))) {
    check(size.value_or(0) >= 0, "the grid has a negative size");
    count = count * size.value_or(-1);
  }
  return {{ElementType::f32, {2, count}}};
}

void write_priors(const std::vector<Anchor>& anchors, const Grid& grid, bool clip,
                  const std::vector<float>& variance, Tensors inputs, const Tensor& output) {
  const std::span<float> values = output.values<float>();
  const Size image(inputs[1]);
  const auto columns = static_cast<std::size_t>(inputs[0].to_vector<std::int64_t>()[1]);
  const std::size_t half = values.size() / 2;
  for (std::size_t box = 0; box < half / 4; ++box) {
    const Anchor& anchor = anchors[box % anchors.size()];
    const std::size_t cell = box / anchors.size();
    const std::size_t row = cell / columns;
    const float x = (static_cast<float>(cell % columns) + grid.offset) * grid.step_x + anchor.x;
    const float y = (static_cast<float>(row) + grid.offset) * grid.step_y + anchor.y;
    const std::array corners{(x - anchor.width / 2) / image.width, (y - anchor.height / 2) / image.height,
                             (x + anchor.width / 2) / image.width, (y + anchor.height / 2) / image.height};
    for (std::size_t i = 0; i < 4; ++i) {
      float corner = corners[i];
      if (anchor.clip) corner = i < 2 ? std::max(corner, 0.0F) : std::min(corner, 1.0F);
      values[box * 4 + i] = clip ? std::clamp(corner, 0.0F, 1.0F) : corner;
      values[half + box * 4 + i] = variance.empty() ? 0.1F : variance[i % variance.size()];
    }
  }
}

/// The grid whose cells cover the image evenly.
Grid even_grid(Tensors inputs, float offset) {
  const Size cells(inputs[0]);
  const Size image(inputs[1]);
  return {image.width / cells.width, image.height / cells.height, offset};
}

}  // namespace

void PriorBox::fields(Fields& field) {
  field("min_size", min_size);
  field("max_size", max_size);
  field("aspect_ratio", aspect_ratio);
  field("density", density);
  field("fixed_ratio", fixed_ratio);
  field("fixed_size", fixed_size);
  field("variance", variance);
  field("flip", flip);
  field("clip", clip);
  field("step", step);
  field("offset", offset);
  field("scale_all_sizes", scale_all_sizes);
  field("min_max_aspect_ratios_order", min_max_aspect_ratios_order);
}

std::vector<TensorInfo> PriorBox::infer(Infos inputs) const {
  return infer_priors(inputs, anchors_of(*this, 1).size(), variance);
}

void PriorBox::evaluate(Tensors inputs, Tensors outputs) const {
  const float height = Size(inputs[1]).height;
  Grid grid = even_grid(inputs, 0.5F);
  float pixels = step;
  if (!scale_all_sizes) pixels = step == -1 ? grid.step_y : step * height;
  if (pixels != 0) grid = {pixels, pixels, offset};
  write_priors(anchors_of(*this, height), grid, clip, variance, inputs, outputs[0]);
}

void PriorBoxClustered::fields(Fields& field) {
  field("width", width);
  field("height", height);
  field("variance", variance);
  field("clip", clip);
  field("step", step);
  field("step_w", step_w);
  field("step_h", step_h);
  field("offset", offset);
}

std::vector<TensorInfo> PriorBoxClustered::infer(Infos inputs) const {
  check(width.size() == height.size(), "there are {} widths, but {} heights", width.size(), height.size());
  return infer_priors(inputs, width.size(), variance);
}

void PriorBoxClustered::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < width.size(); ++i) anchors.push_back({width[i], height[i]});
  Grid grid{step_w != 0 ? step_w : step, step_h != 0 ? step_h : step, offset};
  if (grid.step_x == 0 && grid.step_y == 0) grid = even_grid(inputs, offset);
  write_priors(anchors, grid, clip, variance, inputs, outputs[0]);
}

}  // namespace ocellus::op
