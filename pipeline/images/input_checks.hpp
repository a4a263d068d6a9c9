// Refuses timestamps and classes from an application that would otherwise silently give wrong tracks and
// counts.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Python raises it as a ValueError.
class InvalidValue : public Error {
 public:
  using Error::Error;
};

/// Catches milliseconds, frame numbers and constants. A timestamp that goes backward is a seek.
void expect_frame_interval(std::optional<std::int64_t> previous, std::int64_t timestamp);

/// Follows the frames of one video.
class InputChecks {
 public:
  /// `wanted` has the names in the step's `object-class`.
  explicit InputChecks(Labels wanted) : wanted_(std::move(wanted)) {}

  /// Throws unless these can be the next frame's.
  void accept(const FrameResults& results, std::optional<std::int64_t> timestamp);

 private:
  void accept_classes(const FrameResults& results);
  void accept_time(std::optional<std::int64_t> timestamp, bool may_repeat);

  const Labels wanted_;
  bool has_seen_wanted_ = false;
  /// The id of the objects that have had no label.
  std::optional<int> unlabelled_id_;
  std::optional<std::int64_t> previous_time_;
  /// How many timestamps in a row have been too close to the previous one.
  int repeats_ = 0;
};

}  // namespace ocellus
