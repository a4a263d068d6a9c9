// Recognises a recording by what it holds, wherever it is read from and whichever of its frames are analysed.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "runtime/core/stable_hash.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A text that grows as a recording is read, by a hash of everything so far: for each of the first 64 frames,
/// and then whenever a thirty-second more has come. So one recording is the start of another if its digest
/// is. Stores keep it, so it must be the same in every release. Thread-safe.
class ContentDigest {
 public:
  /// For what enters the decoder. Only compressed video counts, of which `fps` keeps some from being decoded.
  /// The bytes before `start` are headers, which depend on how the recording is read.
  void add_packet(GstBuffer* packet, const GstCaps* caps, std::size_t start);
  /// For what leaves it. It counts only if no packet has.
  void add_frame(GstBuffer* frame, const GstCaps* caps);
  /// Marks a frame with the digest so far.
  void stamp(GstBuffer* writable_buffer) const;

 private:
  void add_picture(GstBuffer* picture, const GstCaps* caps);
  void add_samples(GstBuffer* samples);
  void end_unit();

  mutable std::mutex mutex_;
  StableHash hash_;
  std::int64_t packets_ = 0;
  /// A unit is a packet, a picture or a fixed amount of sound.
  std::int64_t units_ = 0;
  std::int64_t next_unit_ = 1;
  std::size_t bytes_in_unit_ = 0;
  std::string text_;
  Ref<GstCaps> caps_;
};

/// Empty if the frame has none.
std::string content_digest_of(GstBuffer* buffer);

}  // namespace ocellus
