#include "elements/support/placeholders.hpp"

#include <glib.h>

#include <algorithm>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

std::string substitute(std::string pattern, std::string_view placeholder, std::string_view text) {
  for (std::size_t at = 0; (at = pattern.find(placeholder, at)) != std::string::npos; at += text.size()) {
    pattern.replace(at, placeholder.size(), text);
  }
  return pattern;
}

std::string escape_file_name(std::string_view text) {
  std::string name;
  for (const char each : text) {
    const bool special =
        each == '/' || each == '%' || each == '{' || g_ascii_iscntrl(each) || (each == '.' && name.empty());
    name += special ? message("%{:02X}", each) : std::string(1, each);
  }
  return name;
}

std::string describe_unknown_placeholder(const std::string& text, const std::vector<std::string>& known) {
  std::vector<std::string> braced;
  for (const std::string& name : known) braced.push_back("{" + name + "}");
  for (std::size_t open = 0; (open = text.find('{', open)) != std::string::npos; ++open) {
    const std::size_t name = std::min(text.find_first_not_of("{ ", open), text.size());
    const std::size_t end = std::min(text.find_first_of("{}/.", name), text.size());
    const std::string found = text.substr(open, end - open + (text[end] == '}' ? 1 : 0));
    if (!g_ascii_isalpha(text[name]) || std::ranges::count(braced, found) > 0) continue;
    return message("unknown placeholder '{}': {}", found,
                   known.empty() ? "none is filled in here" : suggestion(found, braced));
  }
  return "";
}

std::string part_to_create(std::filesystem::path folder, const std::filesystem::path& path) {
  std::filesystem::path missing;
  for (const std::filesystem::path& part : path) {
    std::error_code ignored;
    if (!exists(folder /= part, ignored)) missing /= part;
  }
  return missing;
}

}  // namespace ocellus
