#include "pipeline/images/input_checks.hpp"

#include <algorithm>
#include <string>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool are_too_close(std::optional<std::int64_t> previous, std::int64_t timestamp) {
  // The interval at the highest frame rate that the steps take.
  constexpr std::int64_t shortest = 100'000;
  return previous && timestamp >= *previous && timestamp - *previous < shortest;
}

}  // namespace

void expect_frame_interval(std::optional<std::int64_t> previous, std::int64_t timestamp) {
  if (!are_too_close(previous, timestamp)) return;
  throw InvalidValue(
      message("expected timestamps in nanoseconds, as in round(seconds * 1e9), found {} after {}; no video "
              "has frames less than 0.1 ms apart",
              timestamp, *previous));
}

void InputChecks::accept(const FrameResults& results, std::optional<std::int64_t> timestamp) {
  accept_classes(results);
  // A pipeline names its results. Their timestamps are a file's own, of which a few may repeat.
  accept_time(timestamp, !results.stream.empty());
}

void InputChecks::accept_classes(const FrameResults& results) {
  const auto is_wanted = [&](const std::string& name) { return std::ranges::count(wanted_, name) > 0; };
  has_seen_wanted_ = has_seen_wanted_ || std::ranges::any_of(results.objects, is_wanted, &Object::label);
  std::optional<int> unlabelled_id = unlabelled_id_;
  for (const Object& object : results.objects) {
    const int id = object.label_id;
    if (id < 0) throw InvalidValue(message("expected a label_id of 0 or more, found {}", id));
    if (object.label.empty()) {
      if (unlabelled_id.value_or(id) != id) {
        throw InvalidValue(
            message("objects with the label_id {} and {} have no label, so they would count as one class",
                    *unlabelled_id, id));
      }
      unlabelled_id = id;
    }
    // Labels may be numbers themselves, as for digits, and a number in object-class is then a name.
    const bool is_numeral =
        !object.label.empty() && object.label.find_first_not_of("0123456789") == std::string::npos;
    if (!has_seen_wanted_ && !is_numeral && is_wanted(std::to_string(id))) {
      throw InvalidValue(
          message("object-class takes labels, but {} is the label_id of an object with the label '{}'", id,
                  object.label));
    }
  }
  unlabelled_id_ = unlabelled_id;
}

void InputChecks::accept_time(std::optional<std::int64_t> timestamp, bool may_repeat) {
  constexpr int max_repeats = 25;
  // The limit is in the year 2255 of Unix time, and leaves room for the frames that follow.
  constexpr std::int64_t latest = 9'000'000'000'000'000'000;
  if (timestamp) {
    check(*timestamp >= 0 && *timestamp <= latest,
          "expected a timestamp from 0 to 9e18 nanoseconds, found {}", *timestamp);
    if (!may_repeat || repeats_ == max_repeats) expect_frame_interval(previous_time_, *timestamp);
  }
  repeats_ = timestamp && are_too_close(previous_time_, *timestamp) ? repeats_ + 1 : 0;
  previous_time_ = timestamp;
}

}  // namespace ocellus
