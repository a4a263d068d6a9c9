#pragma once

#include <gst/gst.h>

#include <atomic>
#include <memory>

#include "pipeline/config/config.hpp"
#include "pipeline/supervise/record_outage.hpp"

namespace ocellus::pipeline {

/// Remembers that a camera is down while its pipeline is replaced, as by a reload. The new ocellussrc knows
/// nothing of the outage, so it would report its start again, and might not report its end.
///
/// The state folder tells the next process of the outage, which then reports its end. It also reports the
/// start again, as a kill may have cost the first report.
class Outage : public std::enable_shared_from_this<Outage> {
 public:
  /// Adds a probe to the sink pad after ocellussrc, which makes camera-down and camera-up alternate there.
  /// `packets` is the source's feed, which tells of the outages of its `record-uri`.
  void follow_at(GstPad* pad, const Source& source, PacketFeed& packets);
  void continue_from(const Outage& earlier) {
    is_under_way_ = earlier.is_under_way_.load();
    of_record_uri_->continue_from(*earlier.of_record_uri_);
  }

 private:
  class Probe;

  std::atomic<bool> is_under_way_ = false;
  const std::shared_ptr<RecordOutage> of_record_uri_ = std::make_shared<RecordOutage>();
};

}  // namespace ocellus::pipeline
