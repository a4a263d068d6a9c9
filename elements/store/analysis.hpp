#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "elements/support/store/schema.hpp"

namespace ocellus {

/// One run over a recording. As it advances, it replaces what earlier runs over that recording have stored
/// for the same stretch, so nothing is counted twice, whether or not the settings have changed.
///
/// Two recordings of a stream are the same if the ContentDigest of one is the start of the other's. As
/// different ones may begin alike, that is certain only at the end of the shorter, except for an unchanged
/// file. One with no start time starts when it did in its last analysis, or else now.
class Analysis {
 public:
  /// `uri` is the recording's, or empty if that is not known. `start` is the capture time at stream time 0.
  Analysis(std::string stream, const std::string& uri, std::optional<std::int64_t> start, bool has_content);

  /// Notes a frame. Its `position` is its capture time, or without a start time its stream time, in
  /// milliseconds, as is its `length`. At a seek, call store() for the stretch before it, and then restart().
  /// `content` is the frame's content_digest_of().
  void advance(std::int64_t position, std::int64_t length, std::string content);
  void restart() { stored_until_.reset(); }
  bool has_started() const { return stored_until_.has_value(); }
  /// Stores the latest frame's events in a transaction. Call commit() if that succeeds.
  void store(Database& database, std::vector<StoredEvent> events, bool is_last);
  void commit() { stored_until_ = std::max(*stored_until_, position_); }

  /// The name under which the events are stored. It is known after the first store().
  const std::string& stream() const { return stream_; }

 private:
  /// Another recording of the stream, as far as it was analysed.
  struct Other {
    std::string recording;
    std::int64_t start = 0;
    std::string content;
  };

  void identify(Database& database);
  /// Deletes what has been stored of this recording under other fingerprints.
  void replace_others(Database& database, bool is_last);
  void move_start(Database& database, std::int64_t start);
  std::int64_t time_at(std::int64_t position) const { return has_start_time_ ? position : start_ + position; }

  std::string stream_;
  const bool has_start_time_;
  const std::string recording_;
  std::int64_t start_ = 0;
  bool is_identified_ = false;
  bool has_events_ = false;
  /// Those that have not differed from this one yet.
  std::vector<Other> others_;
  std::string content_;
  std::int64_t length_ = 0;
  std::int64_t position_ = 0;
  std::optional<std::int64_t> stored_until_;
};

}  // namespace ocellus
