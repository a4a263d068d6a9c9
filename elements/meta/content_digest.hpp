// Recognises a recording that is no file, and so cannot be looked at before it is read, by its frames.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A hash of samples of all frames so far. Stores keep it, so it must be the same in every release.
class ContentDigest {
 public:
  /// Adds a raw frame, and marks it with the digest up to and including it.
  void stamp(GstBuffer* writable_buffer, const GstCaps* caps);

 private:
  void add(const void* bytes, std::size_t size);

  /// 64-bit FNV-1a.
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

std::optional<std::int64_t> content_digest_of(GstBuffer* buffer);

}  // namespace ocellus
