#include "tools/command/analysis/frame_folder.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/support/launch/chain.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/file_list.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {

std::string frame_folder_launch(const std::filesystem::path& folder, double frame_rate) {
  std::vector<std::string> names;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && pipeline::is_picture_name(name)) names.push_back(name);
  }
  check(!names.empty(), "expected a video, or a folder of its frames, but {} has no picture",
        folder.string());
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name.size(), name); });

  constexpr std::string_view digits = "0123456789";
  const std::filesystem::path first = names.front();
  const std::string stem = first.stem();
  const std::string extension = first.extension();
  const std::string prefix = stem.substr(0, stem.find_last_not_of(digits) + 1);
  const std::size_t width = stem.size() - prefix.size();
  const std::string type = lower_case(extension);
  check(width > 0 && width < 10 && (type == ".jpg" || type == ".jpeg" || type == ".png"),
        "{}: expected numbered frames, such as 000001.jpg or 000001.png, found {}", folder.string(),
        names.front());
  const std::size_t start = std::stoul(stem.substr(prefix.size()));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string expected = message("{}{:0{}}{}", prefix, start + i, width, extension);
    check(names[i] == expected, "{}: expected the frame {}, found {}", folder.string(), expected, names[i]);
  }

  int frames = 0;
  int seconds = 0;
  gst_util_double_to_fraction(frame_rate, &frames, &seconds);
  const std::string location =
      message("{}%0{}d{}", substitute(absolute(folder) / prefix, "%", "%%"), width, extension);
  return launch_text(
      {{"multifilesrc",
        {{"location", location},
         {"start-index", std::to_string(start)},
         {"stop-index", std::to_string(start + names.size() - 1)},
         {"caps", message("image/{},framerate={}/{}", type == ".png" ? "png" : "jpeg", frames, seconds)}}},
       {type == ".png" ? "pngdec" : "jpegdec"}});
}

}  // namespace ocellus::command
