#include "runtime/ops/color.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/image.hpp"

namespace ocellus::op {
namespace {

bool is_planar(PixelFormat format) { return format == PixelFormat::nv12 || format == PixelFormat::i420; }

std::int64_t packed_channels(PixelFormat format) {
  if (format == PixelFormat::gray8) return 1;
  if (format == PixelFormat::yuy2) return 2;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

PartialShape expect_plane(const TensorInfo& input, const PartialShape& wanted) {
  const auto shape = input.shape.merge(wanted);
  check(shape.has_value(), "expected a plane of shape {}, found {}", wanted, input);
  return *shape;
}

Dimension divide_exactly(Dimension size, std::int64_t divisor) {
  if (!size.is_static()) return size;
  check(size.size() % divisor == 0, "this dimension of a 4:2:0 image must be divisible by {}, but it is {}",
        divisor, size);
  return size.size() / divisor;
}

/// Checks the planes, and returns the batch size, height and width.
PartialShape image_size(PixelFormat format, Infos inputs) {
  const std::size_t planes = format == PixelFormat::i420 ? 3 : 2;
  expect_inputs(inputs, 1, is_planar(format) ? planes : 1);
  const PartialShape first =
      expect_plane(inputs[0], {-1, -1, -1, is_planar(format) ? 1 : packed_channels(format)});
  if (!is_planar(format)) return {first[0], first[1], first[2]};

  const Dimension half_width = divide_exactly(first[2], 2);
  if (inputs.size() == 1) return {first[0], divide_exactly(first[1], 3) * 2, first[2]};
  expect_inputs(inputs, planes);
  for (const TensorInfo& chroma : inputs.subspan(1)) {
    check(chroma.type == inputs[0].type, "the planes are {} and {}", inputs[0], chroma);
    expect_plane(chroma, {first[0], divide_exactly(first[1], 2), half_width, planes == 2 ? 2 : 1});
  }
  return {first[0], first[1], first[2]};
}

/// One image of a batch. Strides are in elements.
template <class T>
struct BatchImage {
  std::int64_t height;
  std::int64_t width;
  std::array<const T*, 3> planes{};
  std::array<std::int64_t, 3> strides{};

  BatchImage(PixelFormat format, Tensors inputs, std::int64_t index)
      : height(inputs[0].shape()[1]), width(inputs[0].shape()[2]) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Shape steps = strides_of(inputs[i].shape());
      planes[i] = inputs[i].data<T>() + index * steps[0];
      strides[i] = steps[1];
    }
    if (!is_planar(format) || inputs.size() > 1) return;
    height = height / 3 * 2;
    planes[1] = planes[0] + height * width;
    planes[2] = planes[1] + height * width / 4;
    strides[1] = strides[2] = format == PixelFormat::nv12 ? width : width / 2;
  }
};

void visit(Fields& field, std::string_view name, PixelRect& rect) {
  std::vector<std::int64_t> values{rect.x, rect.y, rect.width, rect.height};
  field(name, values);
  const auto at = [&](std::size_t index) { return static_cast<int>(values.at(index)); };
  rect = {at(0), at(1), at(2), at(3)};
}

void visit(Fields& field, std::string_view name, std::array<float, 3>& channels) {
  std::vector<float> values(channels.begin(), channels.end());
  field(name, values);
  channels = {values.at(0), values.at(1), values.at(2)};
}

}  // namespace

void YuvToRgb::fields(Fields& field) {
  field("format", format);
  field("bgr", bgr);
  field("matrix", matrix);
  field("range", range);
}

std::vector<TensorInfo> YuvToRgb::infer(Infos inputs) const {
  check(is_planar(format), "the format should be NV12 or I420");
  const PartialShape size = image_size(format, inputs);
  return {{inputs[0].type, {size[0], size[1], size[2], 3}}};
}

void YuvToRgb::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> floats;
  for (const Tensor& input : inputs) floats.push_back(input.as(ElementType::f32));
  const YuvCoefficients weights = yuv_coefficients(matrix, range);
  const bool interleaved = format == PixelFormat::nv12;
  const bool rounds = !is_float(outputs[0].type());
  std::vector<float> pixels;
  pixels.reserve(outputs[0].size());
  for (std::int64_t n = 0; n < outputs[0].shape()[0]; ++n) {
    const BatchImage<float> image(format, floats, n);
    for (std::int64_t i = 0; i < image.height * image.width; ++i) {
      const std::int64_t chroma =
          i / image.width / 2 * image.strides[1] + i % image.width / 2 * (interleaved ? 2 : 1);
      const float luma = (image.planes[0][i] - weights.y_offset) * weights.y_gain;
      const float u = image.planes[1][chroma] - 128;
      const float v = (interleaved ? image.planes[1][chroma + 1] : image.planes[2][chroma]) - 128;
      std::array channels{luma + weights.r_v * v, luma + weights.g_u * u + weights.g_v * v,
                          luma + weights.b_u * u};
      if (bgr) std::swap(channels[0], channels[2]);
      for (const float value : channels)
        pixels.push_back(std::clamp(rounds ? std::round(value) : value, 0.0F, 255.0F));
    }
  }
  outputs[0].assign(pixels);
}

void ImageToTensor::fields(Fields& field) {
  field("source", source);
  field("matrix", matrix);
  field("range", range);
  visit(field, "region", region);
  visit(field, "target", target);
  PixelRect whole{0, 0, format.width, format.height};
  visit(field, "tensor", whole);
  format.width = whole.width;
  format.height = whole.height;
  field("color", format.color);
  field("channels_last", format.channels_last);
  visit(field, "pad", format.pad);
  visit(field, "mean", format.mean);
  visit(field, "scale", format.scale);
  field("interpolation", format.resampling.interpolation);
  field("antialias", format.resampling.antialias);
}

std::vector<TensorInfo> ImageToTensor::infer(Infos inputs) const {
  const PartialShape size = image_size(source, inputs);
  check(inputs[0].type == ElementType::u8, "expected u8 pixels, found {}", inputs[0]);
  for (const Dimension side : {size[1], size[2]}) {
    check(!side.is_static() || (side.size() > 0 && side.size() <= ImageView::max_side),
          "an image's width and height should be from 1 to {} pixels, but the input is {}",
          ImageView::max_side, inputs[0]);
  }
  if (format.channels_last)
    return {{ElementType::f32, {size[0], format.height, format.width, format.channels()}}};
  return {{ElementType::f32, {size[0], format.channels(), format.height, format.width}}};
}

void ImageToTensor::evaluate(Tensors inputs, Tensors outputs) const {
  run(reference_image_to_tensor, inputs, outputs[0]);
}

void ImageToTensor::run(Kernel kernel, Tensors inputs, const Tensor& output) const {
  for (std::int64_t n = 0; n < output.shape()[0]; ++n) {
    const BatchImage<std::uint8_t> image(source, inputs, n);
    ImageView view{source, static_cast<int>(image.width), static_cast<int>(image.height), {}, matrix, range};
    for (std::size_t i = 0; i < view.planes.size(); ++i) view.planes[i] = {image.planes[i], image.strides[i]};
    const PixelRect whole{0, 0, view.width, view.height};
    kernel(view, {region == PixelRect{} ? whole : region, target}, format,
           output.data<float>() + n * strides_of(output.shape())[0]);
  }
}

}  // namespace ocellus::op
