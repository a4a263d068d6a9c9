#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// One of several processes that share a file's sources without talking to each other.
struct Shard {
  /// From 0.
  int index = 0;
  int count = 1;

  /// From I/N.
  static Shard parse(const std::string& text);
  /// By rendezvous hashing: a source belongs to the shard with the greatest SHA-256 of "INDEX/NAME". A new
  /// shard therefore takes its share from the others, and no other source moves.
  bool takes(const std::string& source) const;
};

}  // namespace pipeline
}  // namespace ocellus
