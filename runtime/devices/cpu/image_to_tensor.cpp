#include "runtime/devices/cpu/image_to_tensor.hpp"

#include <algorithm>

#include "runtime/core/image_sampling.hpp"
#include "runtime/devices/cpu/kernels/image_rows.hpp"
#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/kernels/rows.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"

namespace ocellus {
namespace {

using Planes = std::array<float*, 3>;

/// Turns source rows into float rows of the target's width, in the tensor's channel order. It keeps the last
/// two, since neighbouring output rows often interpolate between the same ones.
class RowResampler {
 public:
  void start(const ImageView& image, const Placement& placement, ColorOrder color) {
    channels_ = channels_of(image);
    yuv_ = yuv_coefficients(image.matrix, image.range);
    color_ = color;
    const int width = placement.target.width;
    pitch_ = static_cast<std::size_t>(width) + cpu::image_row_padding;
    bytes_.resize(6 * pitch_);
    floats_.resize(6 * pitch_);
    right_weights_.resize(pitch_);

    taps_.clear();
    for (int x = 0; x < width; ++x) {
      right_weights_[x] =
          taps_.emplace_back(linear_tap(x, width, placement.source.x, placement.source.width)).share;
    }
    mixes_ = std::ranges::any_of(taps_, [](const LinearTap& tap) { return tap.share > 0; });
    row_ = {.yuv = is_yuv(image.format) ? &yuv_ : nullptr};
    for (std::size_t c = 0; c < 3; ++c) {
      plan(pickers_[c], channels_[c], &LinearTap::first, image.width);
      if (mixes_) plan(pickers_[3 + c], channels_[c], &LinearTap::second, image.width);
    }
  }

  /// From here on, rows hold only these columns of the target.
  void select(int first, int count) {
    cached_rows_ = {-1, -1};
    row_.width = count;
    row_.right_weights = mixes_ ? &right_weights_[first] : nullptr;
    for (std::size_t c = 0; c < 3; ++c) {
      row_.left[c] = &bytes_[c * pitch_ + first];
      row_.right[c] = &bytes_[(3 + c) * pitch_ + first];
    }
    for (std::size_t i = 0; i < picker_count(); ++i)
      groups_[i] = pickers_[i].groups_for(first, first + count);
  }

  /// Returns the resampled source row `y`, without evicting row `keep` from the two cached rows.
  Planes row(int y, int keep) {
    const std::size_t slot =
        cached_rows_[0] == y || (cached_rows_[1] != y && cached_rows_[0] != keep) ? 0 : 1;
    float* first = &floats_[3 * slot * pitch_];
    const Planes planes{first, first + pitch_, first + 2 * pitch_};
    if (cached_rows_[slot] != y) fill(y, planes);
    cached_rows_[slot] = y;
    return planes;
  }

 private:
  std::size_t picker_count() const { return mixes_ ? 6 : 3; }

  void plan(cpu::BytePicker& picker, const Channel& channel, int LinearTap::* side, int image_width) {
    offsets_.clear();
    for (const LinearTap& tap : taps_) offsets_.push_back(channel.offset(tap.*side));
    picker.plan(offsets_, channel.offset(image_width - 1) + 1);
  }

  void fill(int y, const Planes& planes) {
    for (std::size_t i = 0; i < picker_count(); ++i)
      pick_bytes(groups_[i], pickers_[i].window, channels_[i % 3].row(y), &bytes_[i * pitch_]);
    resample_row(row_, color_ == ColorOrder::bgr ? Planes{planes[2], planes[1], planes[0]} : planes);
    if (color_ == ColorOrder::gray)
      cpu::weighted_sum_of({planes}, gray_weights.data(), {planes[0]}, {1, row_.width});
  }

  std::array<Channel, 3> channels_;
  YuvCoefficients yuv_{};
  ColorOrder color_ = ColorOrder::rgb;
  std::size_t pitch_ = 0;
  cpu::SampledRow row_;
  /// Gather the source bytes left of each output pixel (one picker per channel), then those to its right.
  std::array<cpu::BytePicker, 6> pickers_;
  std::array<std::span<const cpu::BytePicker::Group>, 6> groups_;
  /// False if no output pixel interpolates horizontally, so that the right samples are not needed.
  bool mixes_ = false;
  std::array<int, 2> cached_rows_{};
  std::vector<LinearTap> taps_;
  std::vector<int> offsets_;
  std::vector<float> right_weights_;
  std::vector<std::uint8_t> bytes_;
  std::vector<float> floats_;
};

void write_part(RowResampler& resampler, const Placement& placement, const ImageTensorFormat& format,
                const PixelRect& part, float* tensor) {
  thread_local std::vector<float> planar_row;
  const auto& [source, target] = placement;
  const std::int64_t width = format.width;
  const int channels = format.channels();
  const bool interleaves = format.channels_last && channels > 1;
  if (interleaves) planar_row.resize(static_cast<std::size_t>(channels * width));
  // The part's columns that show the image, counted from the part's left edge.
  const int left = std::clamp(target.x - part.x, 0, part.width);
  const int right = std::clamp(target.x + target.width - part.x, left, part.width);
  if (left < right) resampler.select(part.x + left - target.x, right - left);

  for (int y = part.y; y < part.y + part.height; ++y) {
    const std::int64_t pixel = y * width + part.x;
    const cpu::Rows out =
        interleaves ? cpu::Rows{planar_row.data(), width} : cpu::Rows{tensor + pixel, width * format.height};
    const bool has_image = left < right && y >= target.y && y < target.y + target.height;
    const LinearTap tap = linear_tap(y - target.y, target.height, source.y, source.height);
    const Planes upper = has_image ? resampler.row(tap.first, tap.second) : Planes{};
    const Planes lower = has_image ? resampler.row(tap.second, tap.first) : Planes{};
    for (int c = 0; c < channels; ++c) {
      const float gain = 1 / format.scale[c];
      const float offset = -format.mean[c] * gain;
      const float pad = format.pad[c] * gain + offset;
      float* line = out.row(c);
      if (has_image) {
        if (left > 0) cpu::fill(line, left, pad);
        cpu::blend_rows(upper[c], lower[c], tap.share, gain, offset, line + left, right - left);
        if (right < part.width) cpu::fill(line + right, part.width - right, pad);
      } else {
        cpu::fill(line, part.width, pad);
      }
    }
    if (interleaves) cpu::transpose(out, {tensor + pixel * channels, channels}, {channels, part.width});
  }
}

}  // namespace

void image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                     float* tensor) {
  const PixelRect whole{0, 0, format.width, format.height};
  update_tensor(image, placement, format, {&whole, 1}, tensor);
}

void update_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                   std::span<const PixelRect> parts, float* tensor) {
  check_placement(image, placement, format);
  // Kept between calls, so that a frame allocates nothing.
  thread_local RowResampler resampler;
  resampler.start(image, placement, format.color);
  for (const PixelRect& part : parts) write_part(resampler, placement, format, part, tensor);
}

}  // namespace ocellus
