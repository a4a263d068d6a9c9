#include "elements/src/frame_channel.hpp"

#include <utility>

#include "elements/meta/provenance.hpp"

namespace ocellus {
namespace {

constexpr std::size_t max_video_frames = 8;
constexpr std::size_t max_audio_buffers = 256;
/// Two frames of 1080p reach this.
constexpr std::size_t max_bytes = 6'000'000;
/// A burst from the network waits this long before frames are dropped. It waits compressed, ahead of the
/// decoder, which takes far less memory than a longer queue would.
constexpr std::chrono::milliseconds max_burst_wait(500);

}  // namespace

void FrameChannel::push(DecodedFrame frame, const std::stop_token& closing, bool reader_is_leaving) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return !is_full_locked(); };
  if (frames_.empty()) wait_budget_ = max_burst_wait;
  if (!status_.is_live) {
    changed_.wait(lock, closing, has_room);
  } else if (!has_room() && !reader_is_leaving && !has_lost_reader_ &&
             wait_budget_ > Clock::duration::zero()) {
    const Clock::time_point deadline = Clock::now() + wait_budget_;
    changed_.wait_until(lock, closing, deadline, has_room);
    wait_budget_ = deadline - Clock::now();
  }
  if (closing.stop_requested()) return;
  if (!has_room()) drop_oldest_locked();
  if (std::exchange(is_down_, false)) changes_.emplace_back(frames_pushed_, CameraChange{.time = utc_now()});
  frames_.push_back(std::move(frame));
  ++frames_pushed_;
  changed_.notify_all();
}

void FrameChannel::change_reader() {
  const std::scoped_lock lock(mutex_);
  has_lost_reader_ = true;
  has_reader_ = flushing_ = false;
  status_.dropped = status_.undecodable = 0;
}

void FrameChannel::note_outage(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_down_, true)) return;
  changes_.emplace_back(frames_pushed_, CameraChange{.is_down = true, .time = utc_now(), .reason = reason});
  changed_.notify_all();
}

bool FrameChannel::is_full_locked() const {
  if (frames_.size() >= (is_audio_ ? max_audio_buffers : max_video_frames)) return true;
  return frames_.size() >= 2 &&
         frames_.size() * gst_buffer_get_size(frames_.back().buffer.get()) >= max_bytes;
}

void FrameChannel::drop_oldest_locked() {
  const bool leaves_gap = is_audio_ || GST_BUFFER_IS_DISCONT(frames_.front().buffer.get());
  frames_.pop_front();
  if (leaves_gap) GST_BUFFER_FLAG_SET(frames_.front().buffer.get(), GST_BUFFER_FLAG_DISCONT);
  // Frames that come before the pipeline plays do not count as dropped.
  if (has_reader_) ++status_.dropped;
}

void FrameChannel::end(std::optional<BusError> failure) {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  failure_ = std::move(failure);
  changed_.notify_all();
}

DecodedFrame FrameChannel::pop() {
  std::unique_lock lock(mutex_);
  has_reader_ = true;
  has_lost_reader_ = false;
  changed_.wait(lock, [&] { return flushing_ || ended_ || !frames_.empty() || !changes_.empty(); });
  if (flushing_) return {};
  if (!changes_.empty() && changes_.front().first <= frames_pushed_ - frames_.size()) {
    DecodedFrame next{.change = std::move(changes_.front().second)};
    changes_.pop_front();
    return next;
  }
  if (frames_.empty()) {
    if (failure_) throw BusError(*failure_);
    return {};
  }
  DecodedFrame frame = std::move(frames_.front());
  frames_.pop_front();
  changed_.notify_all();
  return frame;
}

void FrameChannel::set_flushing(bool flushing) {
  const std::scoped_lock lock(mutex_);
  flushing_ = flushing;
  changed_.notify_all();
}

bool FrameChannel::is_flushing() const {
  const std::scoped_lock lock(mutex_);
  return flushing_;
}

void FrameChannel::describe(bool is_live, std::int64_t duration) {
  const std::scoped_lock lock(mutex_);
  status_.is_live = is_live;
  status_.duration = is_live ? -1 : duration;
}

void FrameChannel::count_undecodable(std::uint64_t frames) {
  const std::scoped_lock lock(mutex_);
  status_.undecodable += frames;
}

FrameChannel::Status FrameChannel::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

}  // namespace ocellus
