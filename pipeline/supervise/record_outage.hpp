#pragma once

#include <gst/gst.h>

#include <atomic>
#include <memory>
#include <string>

#include "elements/packets/packet_feed.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Raises camera-down and camera-up for a source's `record-uri`, with labels that start with that key. It
/// does so between analysed frames, since a camera that gives none has been reported as down already. Like an
/// Outage, this one outlasts a reload, and its end is reported even by the next process.
class RecordOutage : public std::enable_shared_from_this<RecordOutage> {
 public:
  static constexpr const char* label = "record-uri";

  /// Adds a probe to the sink pad after ocellussrc.
  void follow_at(GstPad* pad, const Source& source, std::shared_ptr<PacketFeed> feed);
  void continue_from(const RecordOutage& earlier) { is_under_way_ = earlier.is_under_way_.load(); }

 private:
  class Probe;

  std::atomic<bool> is_under_way_ = false;
};

/// Why the source's `record-uri` gives no video, or "" if it does, or is not read.
std::string record_uri_problem(const Source& source, const PacketFeed& feed);

}  // namespace ocellus::pipeline
