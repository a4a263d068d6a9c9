// What the image-to-tensor kernels share: where a pixel's bytes are, and which pixels a resize mixes.
#pragma once

#include "runtime/core/image.hpp"

namespace ocellus {

/// One of Y, U and V, or of R, G and B.
struct Channel {
  ImageView::Plane plane;
  /// The first sample's byte in a row, and the bytes from one sample to the next.
  int first = 0;
  int step = 1;
  /// 1 where two pixels share a sample.
  int x_shift = 0;
  int y_shift = 0;

  const std::uint8_t* row(int y) const { return plane.data + (y >> y_shift) * plane.stride; }
  int offset(int x) const { return first + (x >> x_shift) * step; }
};

inline bool is_yuv(PixelFormat format) {
  return format == PixelFormat::i420 || format == PixelFormat::nv12 || format == PixelFormat::yuy2;
}

/// Grey gives the same channel three times.
std::array<Channel, 3> channels_of(const ImageView& image);

/// Two neighbouring source pixels, and the share of the second.
struct LinearTap {
  int first = 0;
  int second = 0;
  float share = 0;
};

LinearTap linear_tap(int position, int target_size, int source_start, int source_size);

/// An error unless the placement lies inside both the picture and the tensor.
void check_placement(const ImageView& image, const Placement& placement, const ImageTensorFormat& format);

}  // namespace ocellus
