#include "tools/command/http_token.hpp"

#include <glib.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {
namespace {

void create_token_file(const std::string& file) {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) fail("cannot make a token: {}", g_strerror(errno));
  std::string text;
  for (const unsigned char byte : bytes) text += message("{:02x}", byte);
  g_autoptr(GError) error = nullptr;
  const auto flags =
      static_cast<GFileSetContentsFlags>(G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE);
  if (g_file_set_contents_full(file.c_str(), (text + "\n").c_str(), -1, flags, 0600, &error) == FALSE)
    fail("{}: cannot be written: {}", file, error->message);
}

}  // namespace

std::string http_token(const std::string& file) {
  // Trim the token, because a secret read from a file usually ends in a line break.
  const char* const variable = std::getenv("OCELLUS_HTTP_TOKEN");
  std::string token(trimmed(variable != nullptr ? variable : ""));
  if (!token.empty() || file.empty()) return token;
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) create_token_file(file);
  token = trimmed(read_text(file));
  check(!token.empty(), "{}: expected a token, found an empty file", file);
  return token;
}

}  // namespace ocellus::command
