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

/// The decoded frames of a URI, on one timeline over all connections. Each connection is a pipeline of its
/// own, which a thread makes, watches and throws away, so none of its errors, ends or flushes get out.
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
    /// In the element's running time, or from the start of a recording.
    GstClockTime time = GST_CLOCK_TIME_NONE;
    /// Of its connection.
    bool is_first = false;
  };

  /// `element` gives the clock, and posts a warning for each loss and a note on each return.
  Feed(Settings settings, GstElement* element);
  ~Feed() override;

  /// Waits for a frame, which has no buffer at the end and while flushing. A failure for good is thrown.
  Decoded next();
  void set_flushing(bool flushing);
  bool is_flushing() const;
  /// Whether it has turned out to be a recording, which can be made to wait; and how long that is, or -1.
  bool is_recording() const;
  std::int64_t duration() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    GstElement* decoder = nullptr;
    /// The first error, or the end.
    Ref<GstMessage> terminal_message;
    std::optional<Clock::time_point> first_frame;
    Clock::time_point last_frame = Clock::now();
    /// From its running time to the element's.
    std::optional<GstClockTimeDiff> offset;
    /// A frame waits for room, so the silence is not the source's fault.
    bool held_up = false;
    bool closing = false;
  };

  void keep_connected();
  /// Returns at the end of the stream or on a stop, and throws if the connection fails.
  void run_connection();
  Ref<GstElement> make_pipeline();
  std::string wait_for_loss_locked(std::unique_lock<std::mutex>& lock);
  void set_up_source(GstElement* source) const;
  void on_first_frame(GstElement* sink, GstPad* pad);
  void announce_return();
  void take(GstElement* sink, GstBuffer* buffer, GstPad* pad);
  GstClockTime place_in_time_locked(GstClockTime running_time, GstClockTime now);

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
  bool was_lost_ = false;
  bool flushing_ = false;
  bool stopping_ = false;
  /// No more frames will come.
  bool ended_ = false;
  std::optional<BusError> failure_;
  std::thread thread_;
};

bool is_file_uri(const std::string& uri);

}  // namespace ocellus
