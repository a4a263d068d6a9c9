#include "elements/support/passwords.hpp"

#include <glib.h>

#include <array>

namespace ocellus {

std::string without_passwords(std::string_view text) {
  static const std::array patterns{
      // Match up to the last @, because users often leave @ and spaces unescaped in a URI's password.
      R"(://[^\s:/]*:\K(?:\S*(?=@)|(?!\d+(?:[/\s"':]|$))[^\n@]*(?=@)))",
      R"((?i)(?:(?:\b|_)(?:password|passwd|passphrase|pwd|pw|secret|token)|[?&]pass)=\K(?:"(?:\\.|[^"\\])*"|[^\s&"']+))",
  };
  g_autofree char* result = g_utf8_make_valid(std::string(text).c_str(), -1);
  for (const char* pattern : patterns) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, {}, {}, nullptr);
    g_autofree char* before = result;
    result = g_regex_replace_literal(regex, before, -1, 0, "***", {}, nullptr);
    if (result == nullptr) return "(a message that may hold a password)";
  }
  return result;
}

}  // namespace ocellus
