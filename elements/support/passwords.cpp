#include "elements/support/passwords.hpp"

#include <glib.h>

#include <array>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

std::string without_passwords(std::string_view text) {
  static const std::array patterns{
      // Match up to the last @, because users often leave @ and spaces unescaped in a URI's password.
      R"(://[^\s:/]*:\K(?:\S*(?=@)|(?!\d+(?:[/\s"':]|$))[^\n@]*(?=@)))",
      // A quoted value has its quotes escaped where a launch line is itself the value of a property.
      R"((?i)(?:(?:\b|_)(?:password|passwd|passphrase|pwd|pw|secret|token)|[?&](?:(?:login|user)?(?:pass?|password|pwd|psw)|auth|api_?key))=\K(?:"(?:\\.|[^"\\])*"|\\"(?:\\\\(?:\\.|.)|[^"\\])*\\"|[^\s&"']+))",
      R"((?:^|[\s'])(?:url|headers)=\K(?:"(?:\\.|[^"\\])*"|\\"(?:\\\\(?:\\.|.)|[^"\\])*\\"|[^\s"']+))",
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

std::string url_origin(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return "";
  std::string_view host = url.substr(scheme_end + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  if (const std::size_t at = host.rfind('@'); at != std::string_view::npos) host.remove_prefix(at + 1);
  return lower_case(message("{}://{}", trimmed(url.substr(0, scheme_end)), trimmed(host)));
}

void expect_escaped_password(const std::string& uri) {
  const auto matches = [&](const char* pattern) {
    return g_regex_match_simple(pattern, uri.c_str(), G_REGEX_RAW, {}) != FALSE;
  };
  check(
      !matches(R"(^[^:/]+://[^/?#]*@[^/?#]*@)"),
      "expected one @ before the URI's host, found several: write an @ in a user name or a password as %40");
  // What follows the colon is no port, so it is the start of a password.
  check(!matches(R"(^[^:/]+://[^/?#@:\[]*:(?!\d*[/?#])[^/?#@]*[/?#].*@)"),
        "expected a password with no /, ? or # in the URI: write them as %2F, %3F and %23");
}

}  // namespace ocellus
