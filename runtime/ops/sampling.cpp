#include "runtime/ops/sampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

struct Tap {
  std::int64_t offset;
  float weight;
};

/// Interpolates a plane at a point, as a weighted sum of pixels (taps).
class Sampler {
 public:
  Sampler(Shape size, GridSample::Mode mode, Pad::Mode padding)
      : size_(std::move(size)), mode_(mode), padding_{padding} {}

  /// Computes the taps for `point`, which is in pixels, with one coordinate for each axis.
  const std::vector<Tap>& set_point(std::span<const float> point) {
    taps_ = {{0, 1}};
    for (std::size_t axis = 0; axis < size_.size(); ++axis) {
      std::swap(taps_, earlier_);
      taps_.clear();
      // Clamp, so that any coordinate, even NaN, can be converted to an integer.
      add_axis(std::fmin(std::fmax(point[axis], -1e9F), 1e9F), size_[axis]);
    }
    return taps_;
  }

  float read(const float* plane) const {
    float sum = 0;
    for (const Tap& tap : taps_) sum += tap.weight * plane[tap.offset];
    return sum;
  }

 private:
  void add_axis(float x, std::int64_t size) {
    const auto add = [&](std::int64_t index, double weight) {
      const std::int64_t source = padding_.source(index, size);
      if (source < 0) return;
      for (const Tap& tap : earlier_)
        taps_.push_back({tap.offset * size + source, tap.weight * static_cast<float>(weight)});
    };
    if (mode_ == GridSample::Mode::nearest) return add(std::llrint(x), 1);
    const bool cubic = mode_ == GridSample::Mode::cubic;
    const auto below = static_cast<std::int64_t>(std::floor(x));
    for (std::int64_t index = below - (cubic ? 1 : 0); index <= below + (cubic ? 2 : 1); ++index) {
      const double distance = std::abs(static_cast<double>(index) - x);
      add(index, cubic ? cubic_weight(distance, -0.75) : 1 - distance);
    }
  }

  Shape size_;
  GridSample::Mode mode_;
  Pad padding_;
  std::vector<Tap> taps_;
  std::vector<Tap> earlier_;  ///< The taps over the axes before the one that is being added.
};

/// The four taps of each sample of a bin. A sample more than one pixel outside the image counts as 0.
std::vector<Tap> bin_taps(Sampler& sampler, const Shape& size, const std::array<RoiBins, 2>& bins,
                          const Shape& bin) {
  std::vector<Tap> taps;
  for (std::int64_t i = 0; i < bins[0].samples * bins[1].samples; ++i) {
    std::array point{bins[0].at(bin[0], i / bins[1].samples), bins[1].at(bin[1], i % bins[1].samples)};
    bool inside = true;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      inside = inside && point[axis] >= -1 && point[axis] <= real(size[axis]);
      point[axis] = std::clamp(point[axis], 0.0F, real(size[axis] - 1));
    }
    for (const Tap& tap : sampler.set_point(point)) taps.push_back({tap.offset, inside ? tap.weight : 0});
  }
  return taps;
}

float pool_bin(RoiAlign::Mode mode, const std::vector<Tap>& taps, const float* plane) {
  if (taps.empty()) return 0;
  const std::size_t group = mode == RoiAlign::Mode::maximum_term ? 1 : 4;
  float sum = 0;
  float largest = -HUGE_VALF;
  for (std::size_t first = 0; first < taps.size(); first += group) {
    float value = 0;
    for (const Tap& tap : std::span(taps).subspan(first, group)) value += tap.weight * plane[tap.offset];
    sum += value;
    largest = std::max(largest, value);
  }
  return mode == RoiAlign::Mode::average ? 4 * sum / real(std::ssize(taps)) : largest;
}

}  // namespace

void GridSample::fields(Fields& field) {
  field("mode", mode);
  field("padding_mode", padding);
  field("align_corners", align_corners);
}

float GridSample::position(float coordinate, std::int64_t size) const {
  const float from_edge = coordinate + 1;
  return align_corners ? from_edge / 2 * real(size - 1) : (from_edge * real(size) - 1) / 2;
}

PadMode GridSample::pad_mode() const {
  const std::array modes{PadMode::constant, PadMode::edge,
                         align_corners ? PadMode::reflect : PadMode::symmetric};
  return modes.at(static_cast<std::size_t>(padding));
}

std::vector<TensorInfo> GridSample::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  const PartialShape& ranked = inputs[0].shape.has_rank() ? inputs[0].shape : inputs[1].shape;
  if (!ranked.has_rank()) return {{inputs[0].type, ranked}};
  const std::size_t rank = ranked.rank();
  check(rank >= 3 && rank <= 6, "expected 1 to 4 spatial axes, found shape {}", ranked);
  const PartialShape data = expect_rank(inputs[0], rank, "the data");
  const PartialShape grid = expect_shape(
      inputs[1], joined({{data[0]}, std::vector<Dimension>(rank - 2), {static_cast<std::int64_t>(rank) - 2}}),
      "the grid");
  return {{inputs[0].type, joined({{grid[0], data[1]}, dimensions_of(grid, 1, rank - 1)})}};
}

void GridSample::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape size = sizes_of(inputs[0].shape(), 2);
  const std::int64_t channels = inputs[0].shape()[1];
  const std::int64_t plane = element_count(size);
  const std::int64_t points = element_count(sizes_of(outputs[0].shape(), 2));
  Sampler sampler(size, mode, pad_mode());
  const Elements<float> x(inputs[0]);
  const Elements<float> grid(inputs[1]);
  const auto y = Elements<float>::for_output(outputs[0]);
  std::vector<float> point(size.size());
  const float* coordinate = grid.begin();
  for (std::int64_t i = 0; coordinate != grid.end(); ++i) {
    for (std::size_t axis = size.size(); axis-- > 0;) point[axis] = position(*coordinate++, size[axis]);
    sampler.set_point(point);
    const std::int64_t first = i / points * channels;
    for (std::int64_t c = first; c < first + channels; ++c)
      y[c * points + i % points] = sampler.read(x.begin() + c * plane);
  }
  y.store();
}

RoiBins::RoiBins(const RoiAlign& op, float from, float to, std::int64_t count, std::int64_t side) {
  // Limit the samples by the image's size: otherwise no tensor size limit would bound the time and memory.
  const float max_samples = std::clamp(2 * real(side), 64.0F, 4096.0F);
  const float shift = op.half_pixel ? 0.5F : 0;
  start = from * op.spatial_scale - shift;
  const float length = to * op.spatial_scale - shift - start;
  size = (op.half_pixel ? length : std::max(length, 1.0F)) / real(count);
  const float wanted = op.sampling_ratio > 0 ? real(op.sampling_ratio) : std::ceil(size);
  check(wanted <= max_samples, "a region from {} to {} needs too many samples", from, to);
  samples = static_cast<std::int64_t>(std::max(wanted, 0.0F));
}

float RoiBins::at(std::int64_t bin, std::int64_t sample) const {
  return start + real(bin) * size + (real(sample) + 0.5F) * size / real(samples);
}

void RoiAlign::fields(Fields& field) {
  field("pooled_h", height);
  field("pooled_w", width);
  field("sampling_ratio", sampling_ratio);
  field("spatial_scale", spatial_scale);
  field("mode", mode);
  field("half_pixel", half_pixel);
}

std::vector<TensorInfo> RoiAlign::infer(Infos inputs) const {
  expect_inputs(inputs, 3);
  expect_float(inputs[0], "the data");
  expect_integer(inputs[2], "the samples' indices");
  check(height > 0 && width > 0, "expected a positive output size, found {}x{}", width, height);
  const Dimension regions = expect_shape(inputs[1], {-1, 4}, "the regions")[0];
  expect_shape(inputs[2], {regions}, "the samples' indices");
  return {{inputs[0].type, {regions, expect_rank(inputs[0], 4, "the data")[1], height, width}}};
}

void RoiAlign::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape& shape = inputs[0].shape();
  check(inputs[0].size() > 0, "there is nothing to sample in {}", shape);
  const Shape size = sizes_of(shape, 2);
  const Elements<float> x(inputs[0]);
  const Elements<float> regions(inputs[1]);
  const Elements<std::int64_t> samples(inputs[2]);
  const auto y = Elements<float>::for_output(outputs[0]);
  Sampler sampler(size, GridSample::Mode::linear, Pad::Mode::edge);
  for (std::int64_t r = 0; r < samples.size(); ++r) {
    check(samples[r] >= 0 && samples[r] < shape[0], "a batch of {} has no sample {}", shape[0], samples[r]);
    const float* box = &regions[4 * r];
    const std::array bins{RoiBins(*this, box[1], box[3], height, size[0]),
                          RoiBins(*this, box[0], box[2], width, size[1])};
    for (std::int64_t bin = 0; bin < height * width; ++bin) {
      const std::vector<Tap> taps = bin_taps(sampler, size, bins, {bin / width, bin % width});
      for (std::int64_t c = 0; c < shape[1]; ++c) {
        y[(r * shape[1] + c) * height * width + bin] =
            pool_bin(mode, taps, &x[(samples[r] * shape[1] + c) * size[0] * size[1]]);
      }
    }
  }
  y.store();
}

void DeformableConvolution::fields(Fields& field) {
  window.fields(field);
  field("groups", groups);
  field("offset_groups", offset_groups);
}

std::vector<TensorInfo> DeformableConvolution::infer(Infos inputs) const {
  expect_inputs(inputs, 3, 4);
  expect_float(inputs[0], "the data");
  const PartialShape data = expect_rank(inputs[0], 4, "the data");
  const PartialShape weights = expect_rank(inputs[1], 4, "the weights");
  check(offset_groups > 0 && (!data[1].is_static() || data[1].size() % offset_groups == 0),
        "{} channels cannot be divided into {} offset groups", data[1], offset_groups);
  const TensorInfo output =
      Convolution{window, groups}.infer(std::array{TensorInfo{inputs[0].type, data}, inputs[1]})[0];
  const Dimension taps = weights[2] * weights[3] * offset_groups;
  expect_shape(inputs[2], {data[0], taps * 2, output.shape[2], output.shape[3]}, "the offsets");
  if (inputs.size() > 3)
    expect_shape(inputs[3], {data[0], taps, output.shape[2], output.shape[3]}, "the mask");
  return {output};
}

// Uses im2col, one output row at a time: samples the input into a matrix, and multiplies by the weights.
void DeformableConvolution::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape& in = inputs[0].shape();
  const Shape& out = outputs[0].shape();
  const Window slide = window.resolved(sizes_of(in, 2), sizes_of(inputs[1].shape(), 2));
  const std::int64_t taps = element_count(slide.kernel);
  const std::int64_t points = out[2] * out[3];
  const std::int64_t depth = in[1] / groups * taps;
  const std::int64_t filters = out[1] / groups;
  const Elements<float> x(inputs[0]);
  const Elements<float> weights(inputs[1]);
  const Elements<float> offsets(inputs[2]);
  const Elements<float> mask(inputs.back());
  const auto y = Elements<float>::for_output(outputs[0]);
  const Elements<float> columns(Tensor(ElementType::f32, {in[1], taps, out[3]}));
  Sampler sampler(sizes_of(in, 2), GridSample::Mode::linear, Pad::Mode::constant);
  const auto sample_tap = [&](std::int64_t n, std::int64_t group, std::int64_t tap, std::int64_t row,
                              std::int64_t column) {
    const std::int64_t channel = (n * offset_groups + group) * taps + tap;
    const std::int64_t point = row * out[3] + column;
    const auto moved = [&](std::size_t axis, std::int64_t position, std::int64_t k) {
      return real(position * slide.strides[axis] - slide.pads_begin[axis] + k * slide.dilations[axis]) +
             offsets[(2 * channel + static_cast<std::int64_t>(axis)) * points + point];
    };
    sampler.set_point(
        std::array{moved(0, row, tap / slide.kernel[1]), moved(1, column, tap % slide.kernel[1])});
    const float factor = inputs.size() > 3 ? mask[channel * points + point] : 1;
    for (std::int64_t c = group * in[1] / offset_groups; c < (group + 1) * in[1] / offset_groups; ++c) {
      columns[(c * taps + tap) * out[3] + column] =
          factor * sampler.read(x.begin() + (n * in[1] + c) * in[2] * in[3]);
    }
  };
  for (std::int64_t line = 0; line < out[0] * out[2]; ++line) {
    const std::int64_t n = line / out[2];
    const std::int64_t row = line % out[2];
    for (std::int64_t i = 0; i < offset_groups * taps * out[3]; ++i) {
      sample_tap(n, i / out[3] / taps, i / out[3] % taps, row, i % out[3]);
    }
    for (std::int64_t g = 0; g < groups; ++g) {
      multiply_matrices<float>(
          {weights.begin() + g * filters * depth, filters, depth},
          {columns.begin() + g * depth * out[3], depth, out[3]}, false,
          {&y[(n * out[1] + g * filters) * points + row * out[3]], filters, out[3], points});
    }
  }
  y.store();
}

}  // namespace ocellus::op
