#include "pipeline/config/shard.hpp"

#include <glib.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// The first eight bytes of the SHA-256 of "SHARD/NAME".
std::uint64_t rendezvous_hash(int shard, const std::string& name) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, reinterpret_cast<const guchar*>(message("{}/{}", shard, name).c_str()), -1);
  std::array<guint8, 32> digest{};
  gsize length = digest.size();
  g_checksum_get_digest(checksum, digest.data(), &length);
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < sizeof hash; ++i) hash = hash << 8U | digest[i];
  return hash;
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

std::set<std::string> Shard::share_of(const std::vector<std::string>& sources) const {
  std::vector<std::tuple<std::uint64_t, std::size_t, int>> pairs;
  for (std::size_t source = 0; source < sources.size(); ++source) {
    for (int shard = 0; shard < count; ++shard)
      pairs.emplace_back(rendezvous_hash(shard, sources[source]), source, shard);
  }
  std::ranges::sort(pairs, std::greater());

  std::vector<std::size_t> loads(static_cast<std::size_t>(count));
  const std::size_t even_load = sources.size() / loads.size();
  std::size_t remainder = sources.size() % loads.size();
  std::vector<bool> is_placed(sources.size());
  std::set<std::string> share;
  for (const auto& [hash, source, shard] : pairs) {
    std::size_t& load = loads[static_cast<std::size_t>(shard)];
    if (is_placed[source] || load > even_load || (load == even_load && remainder == 0)) continue;
    if (load++ == even_load) --remainder;
    is_placed[source] = true;
    if (shard == index) share.insert(sources[source]);
  }
  return share;
}

bool Shard::owns_file(const std::string& stream) const {
  const std::uint64_t own = rendezvous_hash(index, stream);
  for (int other = 0; other < count; ++other) {
    if (other != index && rendezvous_hash(other, stream) > own) return false;
  }
  return true;
}

}  // namespace ocellus::pipeline
