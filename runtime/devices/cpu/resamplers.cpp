#include "runtime/devices/cpu/resamplers.hpp"

#include <algorithm>

#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"

namespace ocellus::cpu {
namespace {

constexpr int resized_strip_rows = 16;
/// This bounds the memory. A filter with more taps converts each source row more than once.
constexpr int max_ring_rows = 64;

/// The buffers never shrink, so that regions of changing sizes do not clear them again and again.
void grow_to(std::vector<float>& buffer, std::int64_t size) {
  if (std::ssize(buffer) < size) buffer.resize(static_cast<std::size_t>(size));
}

}  // namespace

void BilinearResampler::start(const ImageView& image, const Placement& placement,
                              const ImageTensorFormat& format) {
  placement_ = placement;
  channels_ = channels_of(image);
  yuv_ = yuv_coefficients(image.matrix, image.range);
  color_ = format.color;
  const int width = placement.target.width;
  pitch_ = static_cast<std::size_t>(width) + image_row_padding;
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

void BilinearResampler::select(const PixelRect& part) {
  cached_rows_ = {-1, -1};
  row_.width = part.width;
  row_.right_weights = mixes_ ? &right_weights_[part.x] : nullptr;
  for (std::size_t c = 0; c < 3; ++c) {
    row_.left[c] = &bytes_[c * pitch_ + part.x];
    row_.right[c] = &bytes_[(3 + c) * pitch_ + part.x];
  }
  for (std::size_t i = 0; i < picker_count(); ++i)
    groups_[i] = pickers_[i].groups_for(part.x, part.x + part.width);
}

ResizedRow BilinearResampler::row(int y) {
  const auto& [source, target] = placement_;
  const LinearTap tap = linear_tap(y, target.height, source.y, source.height);
  return {cached_row(tap.first, tap.second), cached_row(tap.second, tap.first), tap.share};
}

void BilinearResampler::convert(int y, const ColorPlanes& planes) {
  for (std::size_t i = 0; i < picker_count(); ++i)
    pick_bytes(groups_[i], pickers_[i].window, channels_[i % 3].row(y), &bytes_[i * pitch_]);
  resample_row(row_, color_ == ColorOrder::bgr ? ColorPlanes{planes[2], planes[1], planes[0]} : planes);
  if (color_ == ColorOrder::gray)
    weighted_sum_of({planes}, gray_weights.data(), {planes[0]}, {1, row_.width});
}

void BilinearResampler::plan(BytePicker& picker, const Channel& channel, int LinearTap::* side,
                             int image_width) {
  offsets_.clear();
  for (const LinearTap& tap : taps_) offsets_.push_back(channel.offset(tap.*side));
  picker.plan(offsets_, channel.offset(image_width - 1) + 1);
}

ColorPlanes BilinearResampler::cached_row(int y, int keep) {
  const std::size_t slot = cached_rows_[0] == y || (cached_rows_[1] != y && cached_rows_[0] != keep) ? 0 : 1;
  float* first = &floats_[3 * slot * pitch_];
  const ColorPlanes planes{first, first + pitch_, first + 2 * pitch_};
  if (cached_rows_[slot] != y) convert(y, planes);
  cached_rows_[slot] = y;
  return planes;
}

void FilterResampler::start(const ImageView& image, const Placement& placement,
                            const ImageTensorFormat& format) {
  across_.plan_across(placement, format.resampling);
  down_.plan_down(placement, format.resampling);
  channels_ = format.channels();
  const Filter::Taps last = across_[placement.target.width - 1];
  converter_left_ = across_[0].first;
  const int width = last.first + last.count - converter_left_;
  converter_.start(image, {{converter_left_, 0, width, 1}, {0, 0, width, 1}}, format);
}

void FilterResampler::select(const PixelRect& part) {
  part_ = part;
  const Filter::Taps last = across_[part.x + part.width - 1];
  left_ = across_[part.x].first;
  width_ = last.first + last.count - left_;
  converter_.select({left_ - converter_left_, 0, width_, 1});

  source_pitch_ = width_ + image_row_padding;
  ring_rows_.assign(static_cast<std::size_t>(std::min(down_.max_taps(), max_ring_rows)), -1);
  grow_to(ring_, std::ssize(ring_rows_) * 3 * source_pitch_);
  const std::int64_t lines = resized_strip_rows * channels_;
  strip_top_ = strip_end_ = 0;
  strip_pitch_ = part.width + image_row_padding;
  grow_to(strip_, lines * strip_pitch_);
  grow_to(wide_rows_, lines * source_pitch_);
  grow_to(wide_columns_, lines * width_);
  grow_to(columns_, lines * part.width);
}

ResizedRow FilterResampler::row(int y) {
  if (y < strip_top_ || y >= strip_end_) compute_strip(y);
  ColorPlanes planes{};
  for (std::int64_t c = 0; c < channels_; ++c)
    planes[c] = &strip_[((y - strip_top_) * channels_ + c) * strip_pitch_];
  return {planes, planes};
}

const float* FilterResampler::source_row(int y) {
  const std::int64_t slot = y % std::ssize(ring_rows_);
  float* first = &ring_[slot * 3 * source_pitch_];
  if (ring_rows_[slot] != y) converter_.convert(y, {first, first + source_pitch_, first + 2 * source_pitch_});
  ring_rows_[slot] = y;
  return first;
}

void FilterResampler::filter_down(int y, float* planes) {
  const Filter::Taps taps = down_[y];
  for (int done = 0; done < taps.count; done += max_ring_rows) {
    sources_.clear();
    weights_.clear();
    if (done > 0) {
      sources_.push_back(planes);
      weights_.push_back(1);
    }
    for (int i = done; i < std::min(done + max_ring_rows, taps.count); ++i) {
      sources_.push_back(source_row(taps.first + i));
      weights_.push_back(taps.weights[i]);
    }
    weighted_sum_of({sources_, source_pitch_}, weights_.data(), {planes, source_pitch_}, {channels_, width_});
  }
}

void FilterResampler::compute_strip(int top) {
  strip_top_ = top;
  strip_end_ = std::min(top + resized_strip_rows, part_.y + part_.height);
  for (int y = top; y < strip_end_; ++y) filter_down(y, &wide_rows_[(y - top) * channels_ * source_pitch_]);

  const std::int64_t lines = (strip_end_ - top) * channels_;
  transpose({wide_rows_.data(), source_pitch_}, {wide_columns_.data(), lines}, {lines, width_});
  sources_.clear();
  for (int x = 0; x < width_; ++x) sources_.push_back(&wide_columns_[x * lines]);
  for (int x = 0; x < part_.width; ++x) {
    const Filter::Taps taps = across_[part_.x + x];
    weighted_sum_of({std::span(sources_).subspan(taps.first - left_, taps.count)}, taps.weights,
                    {&columns_[x * lines]}, {1, lines});
  }
  transpose({columns_.data(), lines}, {strip_.data(), strip_pitch_}, {part_.width, lines});
}

}  // namespace ocellus::cpu
