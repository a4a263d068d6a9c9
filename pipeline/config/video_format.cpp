#include "pipeline/config/video_format.hpp"

#include <map>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

VideoFormat video_format(const std::filesystem::path& file) {
  static const std::map<std::string, VideoFormat> formats{
      {".mp4", {"mp4mux"}},        {".mov", {"qtmux"}},          {".mkv", {"matroskamux"}},
      {".jpg", {"jpegenc", true}}, {".jpeg", {"jpegenc", true}}, {".png", {"pngenc", true}}};
  const auto format = formats.find(lower_case(file.extension().string()));
  check(format != formats.end(), "expected a path that ends in .mp4, .mov, .mkv, .jpg or .png, found '{}'",
        file.filename().string());
  return format->second;
}

}  // namespace ocellus::pipeline
