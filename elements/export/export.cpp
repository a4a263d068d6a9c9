// ocellusexport: copies results to GStreamer's standard metas (GstVideoRegionOfInterestMeta and
// GstAnalyticsRelationMeta), for elements from other projects to read.
#include <gst/base/gstbasetransform.h>

#include "elements/base/state_map.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/standard/analytics.hpp"
#include "elements/meta/standard/regions.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Export : public SyncElement {
 public:
  static constexpr ElementInfo info{"export", "Ocellus exporter",
                                    "Writes results as GStreamer's region and analytics metas", Media::video};
  struct Settings {};

  static void properties(PropertyTable<Settings>& /*table*/) {}

  Export(Settings /*settings*/, GstElement* element) : element_(element) {}

  void process(const Frame& frame) override {
    const FrameResults& results = frame.results();
    if (frame.restarts) tracks_.clear();
    tracks_.follow(results);
    const PixelRect frame_rect = visible_rect_in_buffer(frame);
    const auto in_buffer = [&](const Box& box) {
      const PixelRect rect = box.rounded();
      return PixelRect{rect.x + frame_rect.x, rect.y + frame_rect.y, rect.width, rect.height};
    };

    std::vector<OutgoingObject> objects;
    for (const Object& object : results.objects) {
      check(object.region_id > 0 && results.find(object.region_id) == &object,
            "expected each object to have a region_id of its own, from 1 up, found {} for '{}'",
            object.region_id, object.label);
      const Box visible = intersection(object.bounds(), Box::of({0, 0, frame_rect.width, frame_rect.height}));
      const PixelRect bounds = in_buffer(visible);
      if (visible.empty() || bounds.width == 0 || bounds.height == 0) continue;
      objects.push_back({&object, bounds, in_buffer(object.box), update_track_span(object, frame)});
    }
    drop_stale_links(frame, read_standard_metas(frame));
    write_analytics(frame.buffer, objects, results);
    write_regions(frame.buffer, objects, frame_rect);
  }

 private:
  TrackSpan update_track_span(const Object& object, const Frame& frame) {
    if (object.track_id == 0) return {};
    const GstSegment& segment = GST_BASE_TRANSFORM(element_)->segment;
    const GstClockTime now = segment.format == GST_FORMAT_TIME
                                 ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, frame.buffer->pts)
                                 : GST_CLOCK_TIME_NONE;
    TrackSpan& span = tracks_[{object.track_id}];
    if (!GST_CLOCK_TIME_IS_VALID(span.first_seen)) span = {now, now};
    if (!object.predicted) span.last_seen = now;
    return span;
  }

  GstElement* element_;
  StateMap<TrackSpan> tracks_;
};

}  // namespace

ElementClass export_element() { return describe_element<Export>(); }

}  // namespace ocellus
