#pragma once

#include <set>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// One of several processes that divide a pipeline file's sources among them, with no coordination.
struct Shard {
  /// Counted from 0.
  int index = 0;
  int count = 1;

  /// Parses "INDEX/COUNT".
  static Shard parse(const std::string& text);
  /// Those of the sources that this shard runs, by rendezvous hashing with bounded loads. Each pair of a
  /// shard and a source is tried in descending order of the SHA-256 of "INDEX/NAME", and a full shard takes
  /// no more. Loads differ by at most one, and another shard or source moves few of the others.
  std::set<std::string> share_of(const std::vector<std::string>& sources) const;
  /// Whether this shard runs a file of a folder: the one with the greatest hash does. That depends on no
  /// other file, so shards agree even if they list a growing folder at different times.
  bool owns_file(const std::string& stream) const;
};

}  // namespace pipeline
}  // namespace ocellus
