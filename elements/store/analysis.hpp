#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "elements/support/store/schema.hpp"

namespace ocellus {

/// One run over a recording. It replaces what earlier runs over that recording have stored, in the
/// transaction that stores its own events, so nothing is counted twice, whether or not the settings have
/// changed.
///
/// Two recordings of a stream are the same if the ContentDigest of one is the start of the other's. As
/// different ones may begin alike, that is certain only at the end of the shorter, and until then this run's
/// events wait in memory. A run that ends before then has analysed a part of the longer one. A recording with
/// no start time starts when it did in its last analysis, or else now.
class Analysis {
 public:
  /// `uri` is the recording's, or empty if that is not known. `start` is the capture time at stream time 0.
  Analysis(std::string stream, const std::string& uri, std::optional<std::int64_t> start, bool has_content);

  /// Notes a frame. Its `position` is its capture time, or without a start time its stream time, in
  /// milliseconds, as is its `length`. `content` is the frame's content_digest_of().
  void advance(std::int64_t position, std::int64_t length, std::string content);
  /// Takes the events of the latest frame.
  void add(std::vector<StoredEvent> events);
  /// Call this at a seek, before advance().
  void restart();
  bool has_events() const { return has_events_; }

  /// Whether store() has something to do before the end.
  bool is_due() const { return !unstored_.empty() && !is_undecided(); }
  /// Call this in a transaction. If that fails, go back to an earlier copy of this object.
  void store(Database& database, bool is_last);

  /// The name under which the events are stored. It is known after the first store().
  const std::string& stream() const { return stream_; }
  /// Whether the run has ended within a longer recording, whose own start time still holds.
  bool has_kept_other_start() const { return given_start_ && given_start_ != start_; }

 private:
  /// Another recording of the stream, as far as it was analysed.
  struct Other {
    std::string recording;
    std::int64_t start = 0;
    std::string content;
    /// The end of the latest stretch at which it had not differed from this one.
    std::int64_t alike_until = 0;
  };

  /// A part of the recording that has events only on its last frame, which is at `until`.
  struct Stretch {
    std::int64_t after = 0;
    std::int64_t until = 0;
    std::vector<StoredEvent> events;
  };

  /// An earlier run over the same file may have read further than this one.
  const std::string& known_content() const {
    return !content_.empty() && stored_content_.starts_with(content_) ? stored_content_ : content_;
  }
  /// Whether the other has all the frames of this run so far, or is covered by it.
  bool is_alike(const Other& other) const;
  /// Whether this recording starts with all that was read of the other, which is therefore the same one.
  bool covers(const Other& other) const { return known_content().starts_with(other.content); }
  /// Whether this recording may yet prove to be the other, or its start.
  bool may_lie_within(const Other& other) const;
  bool is_undecided() const;
  void identify(Database& database);
  void join_longer_recording(Database& database);
  void erase_recording(Database& database, const std::string& recording, std::int64_t start) const;
  void erase_events(Database& database, const std::string& recording, std::int64_t first,
                    std::int64_t last) const;
  /// Deletes what has been stored of this recording under other fingerprints.
  void replace_others(Database& database);
  void move_start(Database& database, std::int64_t start);
  std::int64_t time_at(std::int64_t position) const { return start_ + position - given_start_.value_or(0); }

  std::string stream_;
  const std::optional<std::int64_t> given_start_;
  std::string recording_;
  std::int64_t start_ = 0;
  bool is_identified_ = false;
  bool has_events_ = false;
  /// Those that had not differed from this one when it was last stored.
  std::vector<Other> others_;
  std::vector<Stretch> unstored_;
  std::string content_;
  std::string stored_content_;
  std::int64_t length_ = 0;
  std::int64_t position_ = 0;
  std::optional<std::int64_t> added_until_;
};

}  // namespace ocellus
