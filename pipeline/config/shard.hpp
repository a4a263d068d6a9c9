#pragma once

#include <string>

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
  /// Whether this shard runs the source. It uses rendezvous hashing: a source belongs to the shard with the
  /// greatest SHA-256 of "INDEX/NAME". When a shard is added, only the sources that it takes over move.
  bool owns(const std::string& source) const;
};

}  // namespace pipeline
}  // namespace ocellus
