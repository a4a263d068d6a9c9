// Helpers for the image-to-tensor kernels: where a pixel's bytes are, and which pixels a resize interpolates.
#pragma once

#include <vector>

#include "runtime/core/image.hpp"

namespace ocellus {

/// Where the samples of one channel (Y, U, V, R, G or B) are in memory.
struct Channel {
  ImageView::Plane plane;
  /// The byte offset of the first sample in a row, and the bytes from one sample to the next.
  int first = 0;
  int step = 1;
  /// Chroma subsampling: 1 if two pixels along that axis share a sample, and otherwise 0.
  int x_shift = 0;
  int y_shift = 0;

  const std::uint8_t* row(int y) const { return plane.data + (y >> y_shift) * plane.stride; }
  int offset(int x) const { return first + (x >> x_shift) * step; }
};

inline bool is_yuv(PixelFormat format) {
  return format == PixelFormat::i420 || format == PixelFormat::nv12 || format == PixelFormat::yuy2;
}

/// Returns Y, U and V, or R, G and B. For a grey image, all three are the same channel.
std::array<Channel, 3> channels_of(const ImageView& image);

/// Two neighbouring source pixels to interpolate between. `share` is the weight of the second.
struct LinearTap {
  int first = 0;
  int second = 0;
  float share = 0;
};

LinearTap linear_tap(int position, int target_size, int source_start, int source_size);

/// Whether two LinearTaps, one across and one down, give each pixel. Any other resampling needs a Filter.
bool is_plain_bilinear(const Placement& placement, const Resampling& resampling);

/// The source pixels, and their weights, that make each pixel along one axis of a resized image.
class Filter {
 public:
  struct Taps {
    int first = 0;
    int count = 0;
    const float* weights = nullptr;
  };

  /// These cover the columns, or the rows, of `placement.target`.
  void plan_across(const Placement& placement, const Resampling& resampling);
  void plan_down(const Placement& placement, const Resampling& resampling);

  /// `position` counts from the target's edge. Neither end of the taps ever moves back as it grows.
  Taps operator[](int position) const;
  int max_taps() const { return max_taps_; }

 private:
  using Side = int PixelRect::*;
  void plan(const Placement& placement, const Resampling& resampling, Side start, Side size);

  std::vector<Taps> taps_;
  std::vector<float> weights_;
  int max_taps_ = 0;
};

/// Throws unless the placement lies inside both the image and the tensor.
void check_placement(const ImageView& image, const Placement& placement, const ImageTensorFormat& format);

}  // namespace ocellus
