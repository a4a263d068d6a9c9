#include "runtime/devices/cpu/resamplers.hpp"

#include <algorithm>

#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"

namespace ocellus::cpu {
namespace {

constexpr int source_strip_rows = 16;

/// The buffers never shrink, so that regions of changing sizes do not clear them again and again.
void grow_to(std::vector<float>& buffer, std::int64_t size) {
  if (std::ssize(buffer) < size) buffer.resize(static_cast<std::size_t>(size));
}

}  // namespace

void BilinearResampler::start(const ImageView& image, const std::optional<PixelStrides>& strides,
                              const Placement& placement, const ImageTensorFormat& format) {
  strides_ = strides;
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
  if (strides) return;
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
  left_ = part.x;
  if (strides_) return;
  for (std::size_t i = 0; i < picker_count(); ++i)
    groups_[i] = pickers_[i].groups_for(part.x, part.x + part.width);
}

ResizedRow BilinearResampler::row(int y) {
  const auto& [source, target] = placement_;
  const LinearTap tap = linear_tap(y, target.height, source.y, source.height);
  return {cached_row(tap.first, tap.second), cached_row(tap.second, tap.first), tap.share};
}

void BilinearResampler::convert(int y, const ColorPlanes& planes) {
  if (strides_) {
    gather(y, *strides_);
  } else {
    for (std::size_t i = 0; i < picker_count(); ++i)
      pick_bytes(groups_[i], pickers_[i].window, channels_[i % 3].row(y), &bytes_[i * pitch_]);
  }
  resample_row(row_, color_ == ColorOrder::bgr ? ColorPlanes{planes[2], planes[1], planes[0]} : planes);
  if (color_ != ColorOrder::gray) return;

  weighted_sum_of({planes}, gray_weights.data(), {planes[0]}, {1, row_.width});
  if (row_.rounds) round_to_levels(planes[0], row_.width);
}

void BilinearResampler::plan(BytePicker& picker, const Channel& channel, int LinearTap::* side,
                             int image_width) {
  offsets_.clear();
  for (const LinearTap& tap : taps_) offsets_.push_back(channel.offset(tap.*side));
  picker.plan(offsets_, channel.offset(image_width - 1) + 1);
}

void BilinearResampler::gather(int y, const PixelStrides& strides) {
  const auto taps = std::span(taps_).subspan(left_, row_.width);
  const std::ptrdiff_t step = strides.pixel;
  for (std::size_t i = 0; i < picker_count(); ++i) {
    const Channel& channel = channels_[i % 3];
    const std::uint8_t* const row = channel.row(y) + channel.first * strides.channel;
    const auto side = i < 3 ? &LinearTap::first : &LinearTap::second;
    std::uint8_t* picked = &bytes_[i * pitch_ + left_];
    for (const LinearTap& tap : taps) *picked++ = row[tap.*side * step];
  }
}

ColorPlanes BilinearResampler::cached_row(int y, int keep) {
  const std::size_t slot = cached_rows_[0] == y || (cached_rows_[1] != y && cached_rows_[0] != keep) ? 0 : 1;
  float* first = &floats_[3 * slot * pitch_];
  const ColorPlanes planes{first, first + pitch_, first + 2 * pitch_};
  if (cached_rows_[slot] != y) convert(y, planes);
  cached_rows_[slot] = y;
  return planes;
}

void FilterResampler::start(const ImageView& image, const std::optional<PixelStrides>& strides,
                            const Placement& placement, const ImageTensorFormat& format) {
  across_.plan_across(placement, format.resampling);
  down_.plan_down(placement, format.resampling);
  channels_ = format.channels();
  const Filter::Taps last = across_[placement.target.width - 1];
  converter_left_ = across_[0].first;
  const int width = last.first + last.count - converter_left_;
  converter_.start(image, strides, {{converter_left_, 0, width, 1}, {0, 0, width, 1}}, format);
  rounds_ = format.resampling.antialias;
  if (rounds_) converter_.round_levels();
}

void FilterResampler::select(const PixelRect& part) {
  part_ = part;
  const Filter::Taps right = across_[part.x + part.width - 1];
  const Filter::Taps bottom = down_[part.y + part.height - 1];
  needed_ = {across_[part.x].first, down_[part.y].first};
  needed_.width = right.first + right.count - needed_.x;
  needed_.height = bottom.first + bottom.count - needed_.y;
  next_row_ = needed_.y;
  converter_.select({needed_.x - converter_left_, 0, needed_.width, 1});

  // The converter writes three planes even for a grey row.
  const std::int64_t lines = source_strip_rows * channels_;
  grow_to(wide_rows_, (lines + 2) * (needed_.width + image_row_padding));
  grow_to(wide_columns_, lines * needed_.width);
  grow_to(columns_, lines * part.width);
  ring_rows_ = (down_.max_taps() / source_strip_rows + 2) * source_strip_rows;
  pitch_ = part.width + image_row_padding;
  grow_to(ring_, ring_rows_ * channels_ * pitch_);
  grow_to(result_, channels_ * pitch_);
}

ResizedRow FilterResampler::row(int y) {
  const Filter::Taps taps = down_[y];
  while (next_row_ < taps.first + taps.count) filter_next_strip();
  sources_.clear();
  for (int i = 0; i < taps.count; ++i) sources_.push_back(ring_row(taps.first + i));
  weighted_sum_of({sources_, pitch_}, taps.weights, {result_.data(), pitch_}, {channels_, part_.width});
  ColorPlanes planes{};
  for (std::int64_t c = 0; c < channels_; ++c) {
    planes[c] = &result_[c * pitch_];
    if (rounds_) round_to_levels(planes[c], part_.width);
  }
  return {planes, planes};
}

float* FilterResampler::ring_row(int y) { return &ring_[(y - needed_.y) % ring_rows_ * channels_ * pitch_]; }

void FilterResampler::filter_next_strip() {
  const int rows = std::min(source_strip_rows, needed_.y + needed_.height - next_row_);
  const std::int64_t wide_pitch = needed_.width + image_row_padding;
  for (int i = 0; i < rows; ++i) {
    float* first = &wide_rows_[i * channels_ * wide_pitch];
    converter_.convert(next_row_ + i, {first, first + wide_pitch, first + 2 * wide_pitch});
  }
  const std::int64_t lines = rows * channels_;
  transpose({wide_rows_.data(), wide_pitch}, {wide_columns_.data(), lines}, {lines, needed_.width});
  sources_.resize(static_cast<std::size_t>(needed_.width));
  for (int x = 0; x < needed_.width; ++x) sources_[x] = &wide_columns_[x * lines];
  for (int x = 0; x < part_.width; ++x) {
    const Filter::Taps taps = across_[part_.x + x];
    weighted_sum_of({std::span(sources_).subspan(taps.first - needed_.x, taps.count)}, taps.weights,
                    {&columns_[x * lines]}, {1, lines});
  }
  if (rounds_) round_to_levels(columns_.data(), lines * part_.width);
  transpose({columns_.data(), lines}, {ring_row(next_row_), pitch_}, {part_.width, lines});
  next_row_ += rows;
}

}  // namespace ocellus::cpu
