#pragma once

#include <algorithm>

#include "elements/support/store/schema.hpp"

namespace ocellus {

/// One run over a recording. As it advances, it replaces what earlier runs have stored for the same stretch,
/// so nothing is counted twice, whether or not the settings have changed.
///
/// A recording with a start time is known by its stream and its times. One without is known by its stream and
/// its content, and it starts when it was first analysed.
class Analysis {
 public:
  /// `uri` is the recording's, or empty if that is not known.
  Analysis(std::string stream, const std::string& uri, bool has_start_time);

  /// Notes a frame. Its `position` is its capture time, or without a start time its stream time, in
  /// milliseconds. At a seek, call store() for the stretch before it, and then restart().
  void advance(std::int64_t position);
  void restart() { stored_until_.reset(); }
  bool has_started() const { return stored_until_.has_value(); }
  /// Stores the latest frame's events in a transaction. Call commit() if that succeeds.
  void store(Database& database, std::vector<StoredEvent> events);
  void commit() { stored_until_ = std::max(*stored_until_, position_); }

  /// The name under which the events are stored. It is known after the first store().
  const std::string& stream() const { return stream_; }

 private:
  void identify(Database& database);

  std::string stream_;
  const bool has_start_time_;
  const std::string recording_;
  /// What is added to a position to get a time.
  std::int64_t start_ = 0;
  bool is_identified_ = false;
  std::int64_t position_ = 0;
  std::optional<std::int64_t> stored_until_;
};

}  // namespace ocellus
