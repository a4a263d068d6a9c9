#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "elements/base/element.hpp"
#include "elements/base/reconnection.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

/// Decodes a URI, reconnects when needed, and keeps the frames of all connections on one timeline. Each
/// connection is a separate inner pipeline, which a background thread creates, monitors and destroys, so its
/// errors, EOS and flushes never reach the outer pipeline.
class Feed : public Element {
 public:
  enum class Transport : std::uint8_t { tcp, udp };
  struct Settings : Reconnection {
    std::string uri;
    Transport transport = Transport::tcp;
    int latency = 200;
  };

  struct Decoded {
    Ref<GstBuffer> buffer;
    Ref<GstCaps> caps;
    /// The element's running time or, for a recording, the time from its start.
    GstClockTime time = GST_CLOCK_TIME_NONE;
    /// True for the first frame of a connection.
    bool is_first = false;
  };

  /// `element` provides the clock. It posts a warning when a connection is lost, and an info message when
  /// frames resume.
  Feed(Settings settings, GstElement* element);
  ~Feed() override;

  /// Waits for the next frame. Its buffer is null at the end of the stream and while flushing. Throws on a
  /// failure that will not be retried.
  Decoded next();
  void set_flushing(bool flushing);
  bool is_flushing() const;
  /// True once the source is known to be a recording, which can be blocked without losing frames.
  bool is_recording() const;
  /// The recording's duration in nanoseconds, or -1 if it is unknown.
  std::int64_t duration() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    GstElement* decoder = nullptr;
    /// The first error or EOS message.
    Ref<GstMessage> terminal_message;
    std::optional<Clock::time_point> first_frame;
    Clock::time_point last_frame = Clock::now();
    /// The offset from the inner pipeline's running time to the element's.
    std::optional<GstClockTimeDiff> offset;
    /// True while a frame waits for space in the queue. That time does not count towards the timeout.
    bool blocked = false;
    bool closing = false;
  };

  void keep_connected();
  /// Returns at the end of the stream or on a stop, and throws if the connection fails.
  void run_connection();
  Ref<GstElement> make_pipeline();
  std::string wait_for_loss_locked(std::unique_lock<std::mutex>& lock);
  void set_up_source(GstElement* source) const;
  void on_first_frame(GstElement* sink, GstPad* pad);
  void post_recovery();
  void on_frame_decoded(GstElement* sink, GstBuffer* buffer, GstPad* pad);
  GstClockTime retimestamp_locked(GstClockTime running_time, GstClockTime now);

  const Settings settings_;
  GstElement* element_;

  mutable std::mutex mutex_;
  std::condition_variable frames_changed_;
  std::condition_variable connection_changed_;
  Connection connection_;
  std::deque<Decoded> frames_;
  GstClockTime latest_ = 0;
  bool is_recording_;
  std::int64_t duration_ = -1;
  bool was_disconnected_ = false;
  bool flushing_ = false;
  bool stopping_ = false;
  /// No more frames will come.
  bool ended_ = false;
  std::optional<BusError> failure_;
  std::thread thread_;
};

bool is_file_uri(const std::string& uri);

}  // namespace ocellus
