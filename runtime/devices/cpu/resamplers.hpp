// The two ways in which image_to_tensor() resizes. Each gives float rows in the tensor's channel order.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "runtime/core/image_sampling.hpp"
#include "runtime/devices/cpu/kernels/image_rows.hpp"
#include "runtime/devices/cpu/strided_pixels.hpp"

namespace ocellus::cpu {

using ColorPlanes = std::array<float*, 3>;

/// A row of the resized image, as a mix of two rows. `share` is the weight of the lower one.
struct ResizedRow {
  ColorPlanes upper{};
  ColorPlanes lower{};
  float share = 0;
};

/// Plain bilinear resizing, which converts only the source pixels that it interpolates between.
class BilinearResampler {
 public:
  /// `strides` is empty if the pixels are laid out as their format says.
  void start(const ImageView& image, const std::optional<PixelStrides>& strides, const Placement& placement,
             const ImageTensorFormat& format);
  /// From here on, rows hold only these columns of the target.
  void select(const PixelRect& part);
  /// `y` counts from the target's top.
  ResizedRow row(int y);
  /// Writes the source row `y`, resized to the target's width. The planes need image_row_padding.
  void convert(int y, const ColorPlanes& planes);
  /// Until the next start(), rows that keep their width hold whole levels.
  void round_levels() { row_.rounds = true; }

 private:
  std::size_t picker_count() const { return mixes_ ? 6 : 3; }
  void plan(BytePicker& picker, const Channel& channel, int LinearTap::* side, int image_width);
  /// Does the pickers' work byte by byte, for any strides.
  void gather(int y, const PixelStrides& strides);
  /// Returns the source row `y`, without evicting row `keep`. The last two are kept, since neighbouring
  /// output rows often interpolate between the same ones.
  ColorPlanes cached_row(int y, int keep);

  Placement placement_;
  std::array<Channel, 3> channels_;
  std::optional<PixelStrides> strides_;
  /// The first of the selected columns.
  int left_ = 0;
  YuvCoefficients yuv_{};
  ColorOrder color_ = ColorOrder::rgb;
  std::size_t pitch_ = 0;
  SampledRow row_;
  /// Gather the source bytes left of each output pixel (one picker per channel), then those to its right.
  std::array<BytePicker, 6> pickers_;
  std::array<std::span<const BytePicker::Group>, 6> groups_;
  /// False if no output pixel interpolates horizontally, so that the right samples are not needed.
  bool mixes_ = false;
  std::array<int, 2> cached_rows_{};
  std::vector<LinearTap> taps_;
  std::vector<int> offsets_;
  std::vector<float> right_weights_;
  std::vector<std::uint8_t> bytes_;
  std::vector<float> floats_;
};

/// Resizing by a Filter, with the same interface. It filters across and then down, as Pillow does, because
/// models notice where the rounding happens. A strip of source rows is transposed for the first pass, so that
/// both passes sum whole vectors.
class FilterResampler {
 public:
  void start(const ImageView& image, const std::optional<PixelStrides>& strides, const Placement& placement,
             const ImageTensorFormat& format);
  void select(const PixelRect& part);
  /// The rows of a part must be taken from the top down.
  ResizedRow row(int y);

 private:
  /// Returns the place in the ring of the source row `y`, which holds a plane for each channel.
  float* ring_row(int y);
  void filter_next_strip();

  Filter across_;
  Filter down_;
  std::int64_t channels_ = 0;
  bool rounds_ = false;
  /// Converts the source's pixels, from the column `converter_left_` on, without resizing them.
  BilinearResampler converter_;
  int converter_left_ = 0;

  PixelRect part_;
  /// The source pixels that the part needs, and the first of their rows that has not been filtered across.
  PixelRect needed_;
  int next_row_ = 0;
  /// A strip of converted source rows, its transpose, and that after filtering across.
  std::vector<float> wide_rows_;
  std::vector<float> wide_columns_;
  std::vector<float> columns_;
  /// The latest strips after filtering across.
  std::vector<float> ring_;
  int ring_rows_ = 0;
  std::int64_t pitch_ = 0;
  std::vector<float> result_;
  std::vector<const float*> sources_;
};

}  // namespace ocellus::cpu
