#include "elements/support/placeholders.hpp"

#include <glib.h>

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

}  // namespace ocellus
