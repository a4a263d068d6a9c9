#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "elements/meta/content_digest.hpp"
#include "elements/packets/packet_tap.hpp"
#include "elements/src/decode_pipeline.hpp"
#include "elements/src/frame_channel.hpp"
#include "elements/src/rate_limit.hpp"
#include "elements/src/timeline.hpp"
#include "elements/src/upright.hpp"

namespace ocellus {

/// One attempt to read a source. A thread of its own builds, starts and stops the pipeline, and keeps this
/// object alive meanwhile. No public function calls GStreamer, so none can be blocked by it, and a connection
/// that is stuck can be left behind.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// What the SourceRunner gives each connection. The shared objects last from one connection to the next.
  struct Setup {
    SourceSettings settings;
    std::shared_ptr<FrameChannel> channel;
    /// Gets the compressed video. Null if that comes from another stream.
    std::shared_ptr<PacketFeed> packets;
    /// If false, the connection is only for `packets`, and the channel gets a recording's frames compressed.
    bool decodes = true;
    std::shared_ptr<ReplayFilter> replays;
    /// Null unless `fps` is set.
    std::shared_ptr<RateLimit> rate_limit;
    /// The contexts of the pipeline that holds ocellussrc, such as the one with the stream's name.
    std::vector<Ref<GstContext>> contexts;
    /// An earlier connection gave live frames, so this one cannot turn the source into a recording.
    bool was_live = false;
    /// The first frame follows a gap in the stream, and gets the DISCONT flag.
    bool is_discontinuous = true;
  };

  struct Status {
    /// Known from the first frame on, as are the caps and StreamFacts::codec.
    std::optional<StreamKind> kind;
    std::string caps;
    std::string codec;
    /// The end of the stream has come, after all of its frames.
    bool has_ended = false;
    /// The first error.
    std::optional<BusError> failure;
    /// The source reads from a network or a device, so its end may be temporary.
    bool is_remote = false;
    /// The source may send nothing for any length of time without being frozen, as a pipe may.
    bool may_pause = false;
    /// Counts packets, frames and, until the first frame, any data. The source is frozen if it stops growing.
    std::uint64_t activity_count = 0;
    /// Includes the decoded frames that `fps` leaves out.
    std::uint64_t frames = 0;
    /// A frame waits until it is due, or for room in the channel. Meanwhile the source does not count as
    /// frozen.
    bool is_busy = false;
  };

  explicit Connection(Setup setup) : setup_(std::move(setup)) {}
  static std::shared_ptr<Connection> open(Setup setup);

  /// Returns at the first frame, a failure, a warning, the end or a stop request, or else after `time`.
  Status wait_for_change(Clock::duration time, const std::stop_token& stop);
  std::vector<Ref<GstMessage>> take_warnings();
  /// No frame enters the channel after this.
  void close() { closing_.request_stop(); }
  /// Returns false if the pipeline is still not gone after `time`.
  bool wait_until_closed(Clock::duration time, const std::stop_token& stop = {});

 private:
  void run();
  void play();
  void on_message(GstMessage* message);
  GstPadProbeReturn on_output(GstPadProbeInfo* info);
  void on_decoder_input(GstPad* pad, GstBuffer* buffer);
  void on_frame(Ref<GstBuffer> buffer);
  void on_undecoded_frame(Ref<GstBuffer> buffer);
  /// Sets `caps_` from the caps of the output pad, if those have changed.
  void follow_caps();
  /// Counts frames that the decoder has lost.
  void on_undecodable(std::uint64_t frames) const;
  void on_picture(StillPicture& picture);
  void on_first_frame(GstCaps* caps);
  /// Gives the frame its time, and waits until it is due. Returns false if `fps` leaves it out.
  bool admit(DecodedFrame& frame);
  void lengthen_to_period(GstBuffer* writable_buffer) const;
  /// Whether `fps` would drop the frame at running time `later` after one at `earlier`.
  bool is_redundant(GstClockTime earlier, GstClockTime later) const;
  void deliver(DecodedFrame frame);
  void note_progress();
  void note_failure(const BusError& failure);
  /// Changes the status, and wakes the caller of wait_for_change().
  void report(const std::function<void(Status&)>& change);

  const Setup setup_;
  std::stop_source closing_;
  /// Valid while the pipeline can call back.
  DecodePipeline* decoding_ = nullptr;
  std::optional<PacketTap> tap_;
  ContentDigest digest_;

  /// Only the streaming thread uses these.
  std::optional<StreamKind> kind_;
  GstSegment segment_{};
  /// The caps of the output pad, and those that its frames are given.
  Ref<GstCaps> stated_caps_;
  Ref<GstCaps> caps_;
  bool has_delivered_ = false;
  Upright upright_;
  RecordingTimeline recording_timeline_;
  CaptureClock capture_clock_;

  std::atomic<std::uint64_t> activity_count_ = 0;
  std::atomic<std::uint64_t> frames_ = 0;
  std::atomic<bool> is_busy_ = false;
  /// The latest frame's time, as the rate limit was given it, minus its running time.
  std::atomic<GstClockTimeDiff> time_offset_ = GST_CLOCK_STIME_NONE;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Status status_;
  std::vector<Ref<GstMessage>> warnings_;
  bool has_changed_ = false;
  bool is_closed_ = false;
};

}  // namespace ocellus
