#include "runtime/ops/roi_pooling.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

/// The pixels from `begin` up to `end` along one axis.
struct Bin {
  std::int64_t begin;
  std::int64_t end;
};

std::vector<Bin> bins_of(float first, float last, std::int64_t count, std::int64_t size) {
  const float start = std::round(first);
  const float length = std::max(std::round(last) - start + 1, 1.0F) / static_cast<float>(count);
  const auto inside = [&](float offset) {
    return static_cast<std::int64_t>(std::fmin(std::fmax(double{start} + offset, 0), size));
  };
  std::vector<Bin> bins;
  for (std::int64_t i = 0; i < count; ++i) {
    bins.push_back({inside(std::floor(static_cast<float>(i) * length)),
                    inside(std::ceil(static_cast<float>(i + 1) * length))});
  }
  return bins;
}

float largest(const float* plane, std::int64_t stride, Bin rows, Bin columns) {
  if (rows.begin >= rows.end || columns.begin >= columns.end) return 0;
  float best = -HUGE_VALF;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    best = std::max(
        best, *std::max_element(plane + row * stride + columns.begin, plane + row * stride + columns.end));
  }
  return best;
}

}  // namespace

void RoiPool::fields(Fields& field) {
  field("pooled_h", height);
  field("pooled_w", width);
  field("spatial_scale", spatial_scale);
}

std::vector<TensorInfo> RoiPool::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  check(height > 0 && width > 0, "expected a positive output size, found {}x{}", width, height);
  const Dimension regions = expect_shape(inputs[1], {-1, 5}, "the regions")[0];
  return {{inputs[0].type, {regions, expect_rank(inputs[0], 4, "the data")[1], height, width}}};
}

void RoiPool::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape& shape = inputs[0].shape();
  const Elements<float> x(inputs[0]);
  const Elements<float> regions(inputs[1]);
  const auto y = Elements<float>::for_output(outputs[0]);
  float* out = y.begin();
  for (const float* region = regions.begin(); region != regions.end(); region += 5) {
    check(region[0] >= 0 && region[0] < static_cast<float>(shape[0]), "a batch of {} has no sample {}",
          shape[0], region[0]);
    const auto rows = bins_of(region[2] * spatial_scale, region[4] * spatial_scale, height, shape[2]);
    const auto columns = bins_of(region[1] * spatial_scale, region[3] * spatial_scale, width, shape[3]);
    for (std::int64_t c = 0; c < shape[1]; ++c) {
      const float* plane =
          x.begin() + (static_cast<std::int64_t>(region[0]) * shape[1] + c) * shape[2] * shape[3];
      for (const Bin row : rows) {
        for (const Bin column : columns) *out++ = largest(plane, shape[3], row, column);
      }
    }
  }
  y.store();
}

}  // namespace ocellus::op
