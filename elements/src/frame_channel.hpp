#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "elements/meta/camera_events.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

struct DecodedFrame {
  Ref<GstBuffer> buffer;
  Ref<GstCaps> caps;
  /// When a live frame was captured. A recording's frame has its time in the buffer instead.
  std::optional<std::chrono::steady_clock::time_point> captured;
  /// Set in place of the rest, where an outage starts or ends between two frames.
  std::optional<CameraChange> change;
};

/// The bounded queue that takes frames from a source's connections to its element. It outlives the element
/// if a connection that was abandoned still holds it.
class FrameChannel {
 public:
  struct Status {
    bool is_live = false;
    /// A recording's duration in nanoseconds, or -1.
    std::int64_t duration = -1;
    /// The frames that were dropped because the queue was full, and those that the decoder lost.
    std::uint64_t dropped = 0;
    std::uint64_t undecodable = 0;
  };

  FrameChannel(bool is_live, bool is_audio) : is_audio_(is_audio), status_{.is_live = is_live} {}

  /// If the queue is full, this waits. For a live stream it soon drops the oldest frame, so that no delay
  /// builds up, and at once if `reader_is_leaving`. Nothing is added once `closing` is requested.
  void push(DecodedFrame frame, const std::stop_token& closing, bool reader_is_leaving = false);
  /// Prepares the channel for another element. Until that reads, no push waits, which could cost packets.
  void change_reader();
  /// Starts an outage, unless one is under way. The next frame ends it.
  void note_outage(const std::string& reason);
  /// Says that no more frames will come.
  void end(std::optional<BusError> failure);
  /// Waits for the next frame or change. It has neither at the end and while flushing. Throws the failure
  /// that the stream ended with, after the last frame.
  DecodedFrame pop();
  void set_flushing(bool flushing);
  bool is_flushing() const;

  /// Sets these two fields of the status.
  void describe(bool is_live, std::int64_t duration);
  void count_undecodable(std::uint64_t frames);
  Status status() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool is_full_locked() const;
  void drop_oldest_locked();

  const bool is_audio_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<DecodedFrame> frames_;
  /// Each change follows that many frames, counted from the start. Unlike a frame, it is never dropped.
  std::deque<std::pair<std::uint64_t, CameraChange>> changes_;
  std::uint64_t frames_pushed_ = 0;
  bool is_down_ = false;
  Status status_;
  /// How much longer a live stream may wait for room, until downstream has caught up again.
  Clock::duration wait_budget_{};
  /// True once pop() has been called.
  bool has_reader_ = false;
  bool has_lost_reader_ = false;
  bool flushing_ = false;
  bool ended_ = false;
  std::optional<BusError> failure_;
};

}  // namespace ocellus
