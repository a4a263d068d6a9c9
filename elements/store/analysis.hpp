#pragma once

#include <algorithm>
#include <set>

#include "elements/support/store/schema.hpp"

namespace ocellus {

/// One run over a recording. As it advances, it replaces what earlier runs over that recording have stored
/// for the same stretch, so nothing is counted twice, whether or not the settings have changed.
///
/// A recording is known by its stream and its content. One with no start time starts when it did in its last
/// analysis, or else now. The content of a URL or a pipe is known only as it is read, so such a recording
/// also replaces another once it has shown all the frames that the other had.
class Analysis {
 public:
  /// `uri` is the recording's, or empty if that is not known. `start` is the capture time at stream time 0.
  Analysis(std::string stream, const std::string& uri, std::optional<std::int64_t> start);

  /// Notes a frame. Its `position` is its capture time, or without a start time its stream time, in
  /// milliseconds. At a seek, call store() for the stretch before it, and then restart().
  /// `content` is the frame's content_digest_of().
  void advance(std::int64_t position, std::optional<std::int64_t> content);
  /// Whether store() should be called for this frame even if it has no events.
  bool may_repeat_another() const {
    return content_ && (!is_identified_ || other_contents_.contains(*content_));
  }
  void restart() { stored_until_.reset(); }
  bool has_started() const { return stored_until_.has_value(); }
  /// Stores the latest frame's events in a transaction. Call commit() if that succeeds.
  void store(Database& database, std::vector<StoredEvent> events);
  void commit() { stored_until_ = std::max(*stored_until_, position_); }

  /// The name under which the events are stored. It is known after the first store().
  const std::string& stream() const { return stream_; }

 private:
  void identify(Database& database);
  void delete_repeated(Database& database);
  std::int64_t time_at(std::int64_t position) const { return has_start_time_ ? position : start_ + position; }

  std::string stream_;
  const bool has_start_time_;
  const std::string recording_;
  std::int64_t start_ = 0;
  bool is_identified_ = false;
  bool has_events_ = false;
  /// The digests of the stream's other recordings, each as far as it was analysed.
  std::set<std::int64_t> other_contents_;
  std::optional<std::int64_t> content_;
  std::int64_t position_ = 0;
  std::optional<std::int64_t> stored_until_;
};

}  // namespace ocellus
