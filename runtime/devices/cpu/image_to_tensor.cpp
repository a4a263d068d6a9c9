#include "runtime/devices/cpu/image_to_tensor.hpp"

#include <algorithm>

#include "runtime/core/image_sampling.hpp"
#include "runtime/devices/cpu/kernels/image_rows.hpp"
#include "runtime/devices/cpu/kernels/rows.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/resamplers.hpp"
#include "runtime/devices/cpu/strided_pixels.hpp"

namespace ocellus {
namespace {

/// Lines go straight into the planes of `tensor`, unless there is a `take`.
struct Destination {
  float* tensor = nullptr;
  TakeLine take;

  static Destination of(const ImageTensorFormat& format, float* tensor) {
    if (!format.channels_last || format.channels() == 1) return {tensor};
    return {.take = [&format, tensor](const PixelRect& line, const float* planes) {
      const std::int64_t channels = format.channels();
      const std::int64_t pixel = std::int64_t{line.y} * format.width + line.x;
      cpu::transpose({planes, format.width}, {tensor + pixel * channels, channels}, {channels, line.width});
    }};
  }
};

template <class Resampler>
void write_part(Resampler& resampler, const PixelRect& target, const ImageTensorFormat& format,
                const PixelRect& part, const Destination& to) {
  thread_local std::vector<float> planar_row;
  const std::int64_t width = format.width;
  const int channels = format.channels();
  if (to.take) planar_row.resize(static_cast<std::size_t>(channels * width));
  // The part's columns that show the image, counted from the part's left edge.
  const int left = std::clamp(target.x - part.x, 0, part.width);
  const int right = std::clamp(target.x + target.width - part.x, left, part.width);
  const int top = std::max(part.y, target.y);
  const int bottom = std::min(part.y + part.height, target.y + target.height);
  if (left < right && top < bottom)
    resampler.select({part.x + left - target.x, top - target.y, right - left, bottom - top});

  for (int y = part.y; y < part.y + part.height; ++y) {
    const cpu::Rows out = to.take ? cpu::Rows{planar_row.data(), width}
                                  : cpu::Rows{to.tensor + y * width + part.x, width * format.height};
    const bool has_image = left < right && y >= top && y < bottom;
    const cpu::ResizedRow row = has_image ? resampler.row(y - target.y) : cpu::ResizedRow{};
    for (int c = 0; c < channels; ++c) {
      const float gain = 1 / format.scale[c];
      const float offset = -format.mean[c] * gain;
      const float pad = format.pad[c] * gain + offset;
      float* line = out.row(c);
      if (has_image) {
        if (left > 0) cpu::fill(line, left, pad);
        cpu::blend_rows(row.upper[c], row.lower[c], row.share, gain, offset, line + left, right - left);
        if (right < part.width) cpu::fill(line + right, part.width - right, pad);
      } else {
        cpu::fill(line, part.width, pad);
      }
    }
    if (to.take) to.take({part.x, y, part.width, 1}, out.data);
  }
}

void write_parts(const ImageView& image, const std::optional<PixelStrides>& strides,
                 const Placement& placement, const ImageTensorFormat& format,
                 std::span<const PixelRect> parts, const Destination& to) {
  check_placement(image, placement, format);
  const auto write_with = [&](auto& resampler) {
    resampler.start(image, strides, placement, format);
    for (const PixelRect& part : parts) write_part(resampler, placement.target, format, part, to);
  };
  // Kept between calls, so that a frame allocates nothing.
  thread_local cpu::BilinearResampler bilinear;
  thread_local cpu::FilterResampler filter;
  is_plain_bilinear(placement, format.resampling) ? write_with(bilinear) : write_with(filter);
}

}  // namespace

void image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                     float* tensor) {
  const PixelRect whole{0, 0, format.width, format.height};
  write_parts(image, std::nullopt, placement, format, {&whole, 1}, Destination::of(format, tensor));
}

void image_to_tensor(const ImageView& image, const PixelStrides& strides, const Placement& placement,
                     const ImageTensorFormat& format, float* tensor) {
  const PixelRect whole{0, 0, format.width, format.height};
  write_parts(image, strides, placement, format, {&whole, 1}, Destination::of(format, tensor));
}

void update_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                   std::span<const PixelRect> parts, float* tensor) {
  write_parts(image, std::nullopt, placement, format, parts, Destination::of(format, tensor));
}

void image_to_lines(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                    const TakeLine& take) {
  const PixelRect whole{0, 0, format.width, format.height};
  write_parts(image, std::nullopt, placement, format, {&whole, 1}, {.take = std::cref(take)});
}

}  // namespace ocellus
