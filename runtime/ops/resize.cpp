#include "runtime/ops/resize.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

/// How one axis is resized. Positions are computed in single precision, as other runtimes do, so that
/// nearest-neighbour resizing picks the same pixel as they do.
struct Axis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  float scale = 1;
  float crop_start = 0;
  float crop_end = 1;
};

std::vector<std::size_t> resized_axes(const Resize& op, std::size_t rank) {
  return normalize_axes(op.axes.empty() ? all_axes(rank) : op.axes, rank);
}

std::int64_t scaled_size(std::int64_t size, float scale, float bias = 0) {
  const float scaled = real(size) * scale + bias;
  check(scale > 0 && scaled <= Tensor::max_bytes, "an axis of size {} cannot be scaled by {}", size, scale);
  return scale == 1 ? size : static_cast<std::int64_t>(scaled);
}

std::vector<Axis> plan(const Resize& op, const Shape& shape, const Tensor& target) {
  std::vector<Axis> axes;
  for (const std::int64_t size : shape) axes.push_back({size, size});
  const std::vector<std::size_t> resized = resized_axes(op, shape.size());
  const bool scales_given = is_float(target.type());
  const Shape sizes = target.to_vector<std::int64_t>();
  std::vector<float> scales = target.to_vector<float>();
  for (std::size_t i = 0; i < scales.size() && !scales_given; ++i) {
    check(sizes[i] == 0 || (sizes[i] > 0 && shape[resized[i]] > 0), "{} cannot be resized to {}", shape,
          sizes);
    scales[i] = sizes[i] == shape[resized[i]] ? 1 : scales[i] / real(shape[resized[i]]);
  }
  const bool keeps_aspect = !scales_given && op.aspect != Resize::Aspect::stretch && !scales.empty();
  if (keeps_aspect) {
    const auto [least, most] = std::ranges::minmax(scales);
    std::ranges::fill(scales, op.aspect == Resize::Aspect::not_larger ? least : most);
  }
  for (std::size_t i = 0; i < scales.size(); ++i) {
    Axis& axis = axes[resized[i]];
    axis.scale = scales[i];
    axis.output = scales_given || keeps_aspect ? scaled_size(axis.input, axis.scale, keeps_aspect ? 0.5F : 0)
                                               : sizes[i];
  }
  return axes;
}

float source_of(Resize::Coordinates coordinates, const Axis& axis, std::int64_t position) {
  using enum Resize::Coordinates;
  const float x = real(position);
  const float last = real(axis.input - 1);
  const float centred = (x + 0.5F) / axis.scale - 0.5F;
  switch (coordinates) {
    case half_pixel: return centred;
    case half_pixel_symmetric: return centred + (real(axis.input) - real(axis.output) / axis.scale) / 2;
    case pytorch_half_pixel: return axis.output > 1 ? centred : 0;
    case tf_half_pixel: return (x + 0.5F) / axis.scale;
    case asymmetric: return x / axis.scale;
    case align_corners: return axis.output > 1 ? x * last / real(axis.output - 1) : 0;
    case crop: break;
  }
  if (axis.output == 1) return (axis.crop_start + axis.crop_end) * last / 2;
  return axis.crop_start * last + x * (axis.crop_end - axis.crop_start) * last / real(axis.output - 1);
}

float nearest(Resize::Rounding rounding, const Axis& axis, float x) {
  switch (rounding) {
    case Resize::Rounding::prefer_floor: return std::ceil(x - 0.5F);
    case Resize::Rounding::prefer_ceil: return std::floor(x + 0.5F);
    case Resize::Rounding::floor: return std::floor(x);
    case Resize::Rounding::ceil: return std::ceil(x);
    default: return axis.scale < 1 ? std::ceil(x) : std::floor(x);
  }
}

/// Appends the taps of one output position, scaled so that they add up to 1.
template <class Weight>
void add_taps(ResizeTaps& taps, const Axis& axis, std::int64_t first, const Weight& weight_of) {
  double sum = 0;
  for (std::int64_t index = first; index < first + taps.width; ++index) sum += weight_of(index);
  for (std::int64_t index = first; index < first + taps.width; ++index) {
    taps.indices.push_back(std::clamp<std::int64_t>(index, 0, axis.input - 1));
    taps.weights.push_back(sum == 0 ? 0 : static_cast<float>(weight_of(index) / sum));
  }
}

/// Each output is the mean of the input interval that it covers.
ResizeTaps area_taps(const Axis& axis) {
  const bool whole = axis.input % axis.output == 0;
  ResizeTaps taps{.width = axis.input / axis.output + (whole ? 0 : 2)};
  for (std::int64_t position = 0; position < axis.output; ++position) {
    // Positions are in units of 1 / output, so that input and output pixel edges are both integers.
    const std::int64_t begin = position * axis.input;
    add_taps(taps, axis, begin / axis.output, [&](std::int64_t index) {
      const std::int64_t overlap =
          std::min(begin + axis.input, (index + 1) * axis.output) - std::max(begin, index * axis.output);
      return static_cast<double>(std::max<std::int64_t>(overlap, 0));
    });
  }
  return taps;
}

ResizeTaps taps_of(const Resize& op, const Axis& axis) {
  const bool unchanged =
      axis.input == axis.output && axis.scale == 1 && axis.crop_start == 0 && axis.crop_end == 1;
  if (unchanged || axis.output == 0) {
    const auto count = static_cast<std::size_t>(axis.output);
    return {1, all_axes(count), std::vector<float>(count, 1)};
  }
  if (op.mode == Resize::Mode::area) return area_taps(axis);
  const bool cubic = op.mode == Resize::Mode::cubic;
  const double narrowing = op.antialias ? std::min(axis.scale, 1.0F) : 1;
  const auto radius = static_cast<std::int64_t>(std::ceil((cubic ? 2 : 1) / narrowing));
  ResizeTaps taps{.width = op.mode == Resize::Mode::nearest ? 1 : 2 * radius};
  for (std::int64_t position = 0; position < axis.output; ++position) {
    // Clamp the position, because the crop region can hold any value, even NaN.
    const float x = std::fmin(std::fmax(source_of(op.coordinates, axis, position), -1.0F), real(axis.input));
    if (op.mode == Resize::Mode::nearest) {
      add_taps(taps, axis, static_cast<std::int64_t>(nearest(op.rounding, axis, x)),
               [](std::int64_t) { return 1.0; });
      continue;
    }
    add_taps(taps, axis, static_cast<std::int64_t>(std::floor(x)) + 1 - radius, [&](std::int64_t index) {
      if (op.exclude_outside && (index < 0 || index >= axis.input)) return 0.0;
      const double distance = std::abs(static_cast<double>(index) - x) * narrowing;
      return cubic ? cubic_weight(distance, op.cubic_coefficient) : std::max(1 - distance, 0.0);
    });
  }
  return taps;
}

template <class T>
Tensor mix(const Tensor& input, std::size_t axis, const ResizeTaps& taps) {
  Shape shape = input.shape();
  shape[axis] = std::ssize(taps.indices) / taps.width;
  Tensor output(element_type_of<T>(), shape);
  const Lines lines(input.shape(), axis);
  const Elements<T> x(input);
  T* out = output.data<T>();
  for (std::int64_t block = 0; block < lines.outer; ++block) {
    for (std::size_t tap = 0; tap < taps.indices.size(); out += lines.inner) {
      for (std::int64_t k = 0; k < taps.width; ++k, ++tap) {
        const T weight = taps.weights[tap];
        if (weight == 0) continue;
        const T* in = &x[(block * lines.length + taps.indices[tap]) * lines.inner];
        for (std::int64_t i = 0; i < lines.inner; ++i) out[i] += weight * in[i];
      }
    }
  }
  return output;
}

/// Fills the positions that a crop takes from outside the input.
Tensor extrapolated(const Resize& op, const Tensor& tensor, std::size_t index, const Axis& axis) {
  Shape kept;
  for (std::int64_t position = 0; position < axis.output; ++position) {
    const float x = source_of(op.coordinates, axis, position);
    kept.push_back(x >= 0 && x <= real(axis.input - 1) ? position : -1);
  }
  return take(tensor, index, kept, Tensor::scalar(op.extrapolation_value).as(tensor.type()));
}

}  // namespace

double cubic_weight(double distance, double coefficient) {
  if (distance <= 1) return ((coefficient + 2) * distance - coefficient - 3) * distance * distance + 1;
  return distance < 2 ? coefficient * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

void Resize::fields(Fields& field) {
  field("mode", mode);
  field("axes", axes);
  field("coordinates", coordinates);
  field("rounding", rounding);
  field("cubic_coefficient", cubic_coefficient);
  field("exclude_outside", exclude_outside);
  field("antialias", antialias);
  field("extrapolation_value", extrapolation_value);
  field("aspect", aspect);
}

std::vector<TensorInfo> Resize::infer(Infos inputs) const {
  expect_inputs(inputs, coordinates == Coordinates::crop ? 3 : 2, 3);
  const TensorInfo& target = inputs[1];
  PartialShape shape = inputs[0].shape;
  if (!shape.has_rank()) return {{inputs[0].type, shape}};
  const std::vector<std::size_t> resized = resized_axes(*this, shape.rank());
  expect_shape(target, {std::ssize(resized)}, "the sizes or scales");
  if (coordinates == Coordinates::crop) expect_shape(inputs[2], {2 * std::ssize(resized)}, "the region");
  if (shape.is_static() && target.value) {
    for (std::size_t i = 0; const Axis& axis : plan(*this, shape.to_shape(), target.value))
      shape[i++] = axis.output;
    return {{inputs[0].type, shape}};
  }
  const bool exact_sizes = !is_float(target.type) && aspect == Aspect::stretch;
  const Entries sizes = (exact_sizes ? target.integers() : std::nullopt).value_or(Entries(resized.size()));
  for (std::size_t i = 0; i < resized.size(); ++i) {
    Dimension& size = shape[resized[i]];
    const bool scaled = is_float(target.type) && target.value && size.is_static();
    size = scaled ? scaled_size(size.size(), target.value.to_vector<float>()[i]) : sizes[i].value_or(-1);
  }
  return {{inputs[0].type, shape}};
}

std::vector<ResizeTaps> Resize::taps(const Shape& input, const Tensor& sizes_or_scales) const {
  std::vector<ResizeTaps> all;
  for (const Axis& axis : plan(*this, input, sizes_or_scales)) all.push_back(taps_of(*this, axis));
  return all;
}

// Resizes one axis at a time.
void Resize::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  std::vector<Axis> planned = plan(*this, inputs[0].shape(), inputs[1]);
  const std::vector<std::size_t> resized = resized_axes(*this, planned.size());
  if (coordinates == Coordinates::crop) {
    const std::vector<float> region = inputs[2].to_vector<float>();
    for (std::size_t i = 0; i < resized.size(); ++i) {
      planned[resized[i]].crop_start = region[i];
      planned[resized[i]].crop_end = region[i + resized.size()];
    }
  }
  Tensor result = inputs[0];
  for (const std::size_t axis : resized) {
    const ResizeTaps mixing = taps_of(*this, planned[axis]);
    if (mixing.width > 1) {
      result = result.type() == ElementType::f64 ? mix<double>(result, axis, mixing)
                                                 : mix<float>(result, axis, mixing);
    } else if (mixing.indices != all_axes(static_cast<std::size_t>(planned[axis].input))) {
      result = take(result, axis, mixing.indices);
    }
  }
  for (const std::size_t axis : resized) {
    if (coordinates == Coordinates::crop) result = extrapolated(*this, result, axis, planned[axis]);
  }
  if (is_float(result.type()) && !is_float(outputs[0].type())) {
    for (float& value : result.values<float>()) value = std::nearbyint(value);
  }
  outputs[0].copy_from(result);
}

}  // namespace ocellus::op
