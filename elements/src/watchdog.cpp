#include "elements/src/watchdog.hpp"

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

/// For how many multiples of `timeout` packets may arrive without giving a frame, as before the first key
/// frame.
constexpr double max_timeouts_without_frames = 12;
/// After a failure, frames that were already read still come out. The wait for each is this long.
constexpr auto drain_time = 1s;

}  // namespace

void Watchdog::follow(const Connection::Status& status) {
  const Clock::time_point now = Clock::now();
  // A long gap between two checks means that the whole process stood still, which is not the source's fault.
  const auto elapsed = std::min<Clock::duration>(now - std::exchange(last_check_, now), 4 * interval);
  silence_ += elapsed;
  time_without_frames_ += elapsed;
  if (status.is_busy || status.activity_count != activity_count_) silence_ = {};
  if (status.is_busy || status.frames != frames_) time_without_frames_ = {};
  if (status.frames != frames_) last_frame_ = now;
  if (frames_ == 0) first_frame_ = last_frame_;
  activity_count_ = status.activity_count;
  frames_ = status.frames;
}

bool Watchdog::is_over(Connection::Status& status) {
  follow(status);
  if (status.has_ended) return true;
  const bool reads_ahead = status.kind == StreamKind::recording || status.kind == StreamKind::chunked;
  if (status.failure) return !reads_ahead || time_without_frames_ >= drain_time;
  const bool is_live = status.kind && status.kind != StreamKind::recording;
  if (status.may_pause && !is_live) return false;

  std::string problem = settings_.describe_freeze(silence_);
  const double limit = max_timeouts_without_frames * settings_.timeout;
  if (problem.empty() && limit > 0 && !settings_.is_file() && time_without_frames_.count() >= limit)
    problem = message("data has come for {} s, but no {} that can be decoded", limit, settings_.media_name());
  if (!problem.empty()) status.failure = BusError(bus_code_for(ErrorKind::read), problem);
  return !problem.empty();
}

}  // namespace ocellus
