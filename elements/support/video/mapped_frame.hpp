// Converts between GStreamer's video buffers and the runtime's ImageView.
#pragma once

#include <gst/video/video.h>

#include <string>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The caps of the frames that MappedFrame can map.
std::string mappable_caps();
/// Throws unless the width and the height are both from 1 to ImageView::max_side.
void expect_frame_size(int width, int height);
/// Throws unless an application's image has a known format, a valid size, and planes whose rows fit it.
void expect_valid_image(const ImageView& pixels);
/// Copies the pixels into a new sample. Its caps have their colour matrix and range, and no frame rate.
Ref<GstSample> copy_to_sample(const ImageView& pixels, GstClockTime timestamp);

/// Maps a buffer's pixels for the lifetime of this object. It honours strides and the crop meta, and takes
/// the colour matrix and range from the caps. It holds no reference, so the buffer must outlive it.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access = GST_MAP_READ);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  const ImageView& view() const { return view_; }
  /// The start of one of view()'s planes. Writing there needs GST_MAP_READWRITE.
  std::uint8_t* writable_plane(std::size_t index) const { return planes_.at(index); }

 private:
  GstVideoFrame frame_{};
  ImageView view_;
  std::array<std::uint8_t*, 3> planes_{};
};

}  // namespace ocellus
