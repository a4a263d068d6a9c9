#include "tools/command/source_arguments.hpp"

namespace ocellus::command {

Argument source_argument(std::vector<std::string>& values) {
  return {"--source", &values, "NAME=URI", "Add a source, or override the URI or path of one in the file"};
}

std::vector<std::pair<std::string, std::string>> parse_sources(const std::vector<std::string>& values) {
  std::vector<std::pair<std::string, std::string>> sources;
  for (const std::string& source : values) {
    const std::size_t split = source.find('=');
    // The name must come before any "://", so that an '=' in a URI's query is not taken as the separator.
    check(split > 0 && split < source.find("://") && split + 1 < source.size(),
          "--source: expected NAME=URI, found '{}'", source);
    sources.emplace_back(source.substr(0, split), source.substr(split + 1));
  }
  return sources;
}

}  // namespace ocellus::command
