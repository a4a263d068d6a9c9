#pragma once

#include <mutex>

#include "elements/packets/packet_feed.hpp"
#include "elements/packets/packet_parser.hpp"
#include "elements/packets/packet_timeline.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Copies the compressed video that passes a pad to a PacketFeed. It does nothing while the feed has no
/// subscriber, and reports what cannot be copied as the feed's problem.
class PacketTap {
 public:
  /// Nothing is published once `closing` is requested. `start` is when a recording was begun, in nanoseconds
  /// since the Unix epoch.
  explicit PacketTap(std::shared_ptr<PacketFeed> feed, std::stop_token closing = {},
                     std::optional<std::int64_t> start = {})
      : feed_(std::move(feed)), closing_(std::move(closing)), timeline_(start) {}

  /// The pad's streaming thread calls these. A recording's buffer may wait for a slow disk.
  void push(GstPad* pad, GstBuffer* buffer, bool is_live);
  void drain();
  /// Gives a frame that has been decoded from this stream its packet's time. Any thread may call it.
  void stamp_frame(GstBuffer* writable_frame, GstClockTime running_time);

 private:
  void follow_tags(GstPad* pad);
  void on_frame(GstPad* pad, GstBuffer* frame);

  const std::shared_ptr<PacketFeed> feed_;
  const std::stop_token closing_;
  std::optional<PacketParser> parser_;
  std::shared_ptr<const PacketFormat> format_;
  int quarter_turns_ = 0;
  bool is_live_ = false;
  std::mutex timeline_mutex_;
  PacketTimeline timeline_;
};

}  // namespace ocellus
