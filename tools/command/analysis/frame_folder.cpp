#include "tools/command/analysis/frame_folder.hpp"

#include <string>
#include <string_view>
#include <vector>

#include "elements/support/picture_folder.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {

void expect_numbered_frames(const std::filesystem::path& folder) {
  const std::vector<std::filesystem::path> pictures = pictures_in_order(folder);
  constexpr std::string_view digits = "0123456789";
  const std::string stem = pictures.front().stem();
  const std::string extension = pictures.front().extension();
  const std::string prefix = stem.substr(0, stem.find_last_not_of(digits) + 1);
  const std::size_t width = stem.size() - prefix.size();
  check(width > 0 && width < 10, "{}: expected numbered frames, such as 000001.jpg or 000001.png, found {}",
        folder.string(), stem + extension);
  const std::size_t start = std::stoul(stem.substr(prefix.size()));
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const std::string expected = message("{}{:0{}}{}", prefix, start + i, width, extension);
    const std::string name = pictures[i].filename();
    check(name == expected, "{}: expected the frame {}, found {}", folder.string(), expected, name);
  }
}

}  // namespace ocellus::command
