#include "elements/support/file_marks.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace ocellus {
namespace {

bool has_in_sample(const std::filesystem::path& file, std::string_view text, bool is_at_end) {
  constexpr std::streamoff max_sample_size = 1 << 16;
  std::error_code not_a_regular_file;
  const auto size = static_cast<std::streamoff>(file_size(file, not_a_regular_file));
  if (not_a_regular_file) return false;
  std::string sample(static_cast<std::size_t>(std::min(size, max_sample_size)), '\0');
  std::ifstream(file, std::ios::binary)
      .seekg(is_at_end ? size - std::ssize(sample) : 0)
      .read(sample.data(), std::ssize(sample));
  return sample.find(text) != std::string::npos;
}

}  // namespace

bool has_near_start(const std::filesystem::path& file, std::string_view text) {
  return has_in_sample(file, text, false);
}

bool has_near_end(const std::filesystem::path& file, std::string_view text) {
  return has_in_sample(file, text, true);
}

}  // namespace ocellus
