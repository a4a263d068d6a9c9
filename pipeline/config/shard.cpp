#include "pipeline/config/shard.hpp"

#include <glib.h>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string claim(int shard, const std::string& source) {
  g_autofree char* digest =
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, message("{}/{}", shard, source).c_str(), -1);
  return digest;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  constexpr gint64 most = 1024;
  const std::vector<std::string> parts = split(text, '/');
  gint64 index = 0;
  gint64 count = 0;
  check(parts.size() == 2 && g_ascii_string_to_signed(parts[1].c_str(), 10, 1, most, &count, nullptr) &&
            g_ascii_string_to_signed(parts[0].c_str(), 10, 0, count - 1, &index, nullptr),
        "expected I/N, with I from 0 to N - 1 and N at most {}, found '{}'", most, text);
  return {static_cast<int>(index), static_cast<int>(count)};
}

bool Shard::takes(const std::string& source) const {
  const std::string own = claim(index, source);
  for (int other = 0; other < count; ++other) {
    if (claim(other, source) > own) return false;
  }
  return true;
}

}  // namespace ocellus::pipeline
