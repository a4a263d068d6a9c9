#include "pipeline/supervise/record_outage.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "elements/meta/camera_events.hpp"
#include "elements/meta/provenance.hpp"
#include "elements/support/errors.hpp"
#include "pipeline/supervise/saved_outage.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

using Clock = std::chrono::steady_clock;

/// When a whole camera fails, some analysed frames are still on their way.
constexpr std::chrono::seconds min_outage(1);

bool reads_record_uri(const Source& source) {
  return source.properties.contains("record-uri") && std::ranges::any_of(source.outputs, &Output::is_copy);
}

std::string problem_of(const PacketFeed& feed) {
  const std::string text = feed.problem().text;
  return text.empty() || text.starts_with(RecordOutage::label) ? text
                                                               : message("{}: {}", RecordOutage::label, text);
}

}  // namespace

class RecordOutage::Probe {
 public:
  /// `feed` is null if no `record-uri` is read, which ends an outage from before a reload.
  Probe(std::shared_ptr<RecordOutage> outage, std::shared_ptr<PacketFeed> feed, const Source& source,
        GstElement* element)
      : outage_(std::move(outage)), feed_(std::move(feed)), saved_(source, "record-uri outage", element) {}

  void before_frame(GstPad* pad) {
    const bool was_down = saved_.was_down();
    const std::string problem = feed_ ? problem_of(*feed_) : "";
    if (problem.empty()) {
      failing_since_.reset();
      const bool works = !feed_ || feed_->latest_time();
      if (works && (outage_->is_under_way_ || was_down)) raise(pad, false, label);
      return;
    }
    if (!failing_since_) failing_since_ = Clock::now();
    if (!outage_->is_under_way_ && Clock::now() - *failing_since_ >= min_outage) raise(pad, true, problem);
  }

 private:
  void raise(GstPad* pad, bool is_down, const std::string& reason) {
    outage_->is_under_way_ = is_down;
    saved_.note(is_down);
    const CameraChange change{.is_down = is_down, .time = utc_now(), .reason = reason};
    gst_pad_send_event(pad, new_camera_event(GST_PAD_PARENT(pad), change).release());
  }

  std::shared_ptr<RecordOutage> outage_;
  std::shared_ptr<PacketFeed> feed_;
  SavedOutage saved_;
  std::optional<Clock::time_point> failing_since_;
};

void RecordOutage::follow_at(GstPad* pad, const Source& source, std::shared_ptr<PacketFeed> feed) {
  if (!reads_record_uri(source)) feed.reset();
  if (!feed && !is_under_way_) return;
  const auto on_frame = [](GstPad* at, GstPadProbeInfo* /*info*/, gpointer probe) {
    guarded(GST_PAD_PARENT(at), [&] { static_cast<Probe*>(probe)->before_frame(at); });
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_frame,
                    new Probe(shared_from_this(), std::move(feed), source, GST_PAD_PARENT(pad)),
                    [](gpointer probe) { delete static_cast<Probe*>(probe); });
}

std::string record_uri_problem(const Source& source, const PacketFeed& feed) {
  return reads_record_uri(source) ? problem_of(feed) : "";
}

}  // namespace ocellus::pipeline
