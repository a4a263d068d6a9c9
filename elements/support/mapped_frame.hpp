#pragma once

#include <gst/video/video.h>

#include <string>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The caps of the frames that MappedFrame can map.
std::string mappable_caps();
/// An Error unless each side is from 1 to the limit.
void expect_frame_size(int width, int height);
/// A new frame with these pixels, whose caps have their matrix and range, and no frame rate.
Ref<GstSample> copy_to_sample(const ImageView& pixels, GstClockTime timestamp);

/// A buffer's pixels, mapped for as long as this lives. It honours strides and the crop meta, and takes the
/// matrix and the range from the caps. It holds no reference: the buffer must outlive it.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access = GST_MAP_READ);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  const ImageView& view() const { return view_; }
  /// The start of one of view()'s planes, in a picture that was mapped with GST_MAP_READWRITE.
  std::uint8_t* writable_plane(std::size_t index) const { return planes_.at(index); }

 private:
  GstVideoFrame frame_{};
  ImageView view_;
  std::array<std::uint8_t*, 3> planes_{};
};

}  // namespace ocellus
