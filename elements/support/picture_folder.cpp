#include "elements/support/picture_folder.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Pads each number with zeros, so that comparing the texts compares the numbers.
std::string natural_key(const std::string& name) {
  constexpr const char* digits = "0123456789";
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t start = std::min(name.find_first_of(digits, at), name.size());
    const std::size_t end = std::min(name.find_first_not_of(digits, start), name.size());
    key += name.substr(at, start - at);
    if (end > start) key += message("{:0>24}", name.substr(start, end - start));
    at = end;
  }
  return key;
}

}  // namespace

bool has_picture_extension(const std::filesystem::path& file) {
  static const std::set<std::string> extensions{".bmp", ".gif", ".jfif", ".jpe",  ".jpeg",
                                                ".jpg", ".mpo", ".pbm",  ".pgm",  ".png",
                                                ".pnm", ".ppm", ".tif",  ".tiff", ".webp"};
  return extensions.contains(lower_case(file.extension().string()));
}

std::vector<std::filesystem::path> pictures_in_order(const std::filesystem::path& folder) {
  std::set<std::pair<std::string, std::string>> names;
  std::error_code error;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    std::error_code ignored;
    if (!name.starts_with('.') && has_picture_extension(name) && !entry.is_directory(ignored))
      names.emplace(natural_key(name), name);
  }
  check(!error, "expected a folder of pictures, but {} cannot be listed: {}", folder.string(),
        error.message());
  check(!names.empty(), "expected a folder of a video's frames, but {} has no picture", folder.string());
  std::vector<std::filesystem::path> pictures;
  pictures.reserve(names.size());
  for (const auto& [key, name] : names) pictures.push_back(folder / name);
  return pictures;
}

}  // namespace ocellus
