#include "pipeline/api/site.hpp"

#include <cerrno>

namespace ocellus {

Site Site::load(const std::filesystem::path& file) {
  const std::filesystem::path path = file.empty() ? file : absolute(file);
  return Site(std::make_shared<const Contents>(Contents{Yaml::load(path), path}));
}

Site Site::parse(std::string_view text) {
  return Site(std::make_shared<const Contents>(
      Contents{Yaml::parse(text, "site"), std::filesystem::current_path() / program_invocation_short_name}));
}

}  // namespace ocellus
