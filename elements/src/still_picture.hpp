#pragma once

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <string>
#include <string_view>

#include "elements/src/frame_channel.hpp"

namespace ocellus {

/// Decodes the bytes of a picture file to one upright frame of RGB or RGBA, with square pixels.
class StillPicture {
 public:
  /// `media_type` is what GStreamer's type finder reports.
  static bool reads(std::string_view media_type);

  explicit StillPicture(std::string media_type);
  StillPicture(const StillPicture&) = delete;
  StillPicture& operator=(const StillPicture&) = delete;
  ~StillPicture();

  /// These throw if the picture is damaged or too large.
  void write(GstBuffer* bytes);
  DecodedFrame finish();

 private:
  void expect_success(const GError* error);

  const std::string media_type_;
  GdkPixbufLoader* loader_;
  /// The start of the file, for its metadata.
  std::string bytes_;
  /// Once it is set, the loader takes no more data.
  std::string problem_;
};

}  // namespace ocellus
