#include "elements/packets/container.hpp"

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

Container container_for(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  check(extension == ".mp4" || extension == ".mkv", "expected a path that ends in .mp4 or .mkv, found '{}'",
        file.filename().string());
  return extension == ".mp4" ? mp4_container() : matroska_container();
}

}  // namespace ocellus
