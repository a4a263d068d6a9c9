#pragma once

#include <string_view>

namespace ocellus {

/// How a picture file says that its pixels are to be shown.
struct PictureLayout {
  /// EXIF's orientation, from 1 to 8, or 0 if none is stated.
  int orientation = 0;
  /// A pixel's width over its height, or 0 if none is stated.
  double pixel_aspect = 0;
};

/// Reads what gdk-pixbuf does not report: the orientation of PNG and WebP, and a pixel aspect that has no
/// unit in PNG and JPEG. Metadata that is damaged counts as not stated.
PictureLayout read_picture_layout(std::string_view media_type, std::string_view file);

}  // namespace ocellus
