#include "pipeline/config/shard.hpp"

#include <glib.h>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string rendezvous_hash(int shard, const std::string& source) {
  g_autofree char* digest =
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, message("{}/{}", shard, source).c_str(), -1);
  return digest;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  constexpr gint64 max_count = 1024;
  const std::vector<std::string> parts = split(text, '/');
  gint64 index = 0;
  gint64 count = 0;
  check(parts.size() == 2 && g_ascii_string_to_signed(parts[1].c_str(), 10, 1, max_count, &count, nullptr) &&
            g_ascii_string_to_signed(parts[0].c_str(), 10, 0, count - 1, &index, nullptr),
        "expected I/N, with I from 0 to N - 1 and N at most {}, found '{}'", max_count, text);
  return {static_cast<int>(index), static_cast<int>(count)};
}

bool Shard::owns(const std::string& source) const {
  const std::string own = rendezvous_hash(index, source);
  for (int other = 0; other < count; ++other) {
    if (rendezvous_hash(other, source) > own) return false;
  }
  return true;
}

}  // namespace ocellus::pipeline
