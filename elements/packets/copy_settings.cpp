#include "elements/packets/copy_settings.hpp"

#include <gst/gst.h>

#include <cmath>
#include <utility>

#include "elements/packets/clip_writer.hpp"
#include "elements/packets/segment_writer.hpp"
#include "models/results/events.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::int64_t in_nanoseconds(double seconds) { return std::llround(seconds * GST_SECOND); }

}  // namespace

void CopySettings::properties(PropertyTable<CopySettings>& table) {
  table.add("timezone", &CopySettings::timezone, "The time zone of {date}; by default the system's");
  table.include<RetentionSettings>();
  table.add("redact", &CopySettings::redact,
            "Copied video cannot be redacted, so beside a redact step this must be false");
  table
      .add("buffer-size", &CopySettings::buffer_size,
           "The most bytes of video to hold in memory, for a slow disk and for the time before an event")
      .in(Unit::bytes)
      .range(1e5, 4e9);
}

CopyPlan::CopyPlan(CopySettings settings)
    : settings_(std::move(settings)), pattern_(settings_.path, TimeZone(settings_.timezone)) {
  container_for(settings_.path);  // Throws for an unsupported extension.
  if (makes_clips()) {
    check(pattern_.has("{event-id}") || pattern_.has("{time}"),
          "each clip would replace the one before: put {{event-id}} or {{time}} in the path");
  } else {
    check(pattern_.has("{time}"), "each file would have the same name: put {{time}} in the path");
  }
}

void CopyPlan::name_clips(FrameResults& results) const {
  for (Event& event : results.events) {
    if (makes_clips() && event.clip.empty() && is_selected(event, settings_.events))
      event.clip = pattern_.fill(results, event);
  }
}

std::vector<std::filesystem::path> CopyPlan::clips_of(const FrameResults& results) const {
  std::vector<std::filesystem::path> paths;
  for (const Event& event : results.events) {
    if (!makes_clips() || !is_selected(event, settings_.events)) continue;
    paths.push_back(pattern_.matches(event.clip) ? std::filesystem::path(event.clip)
                                                 : pattern_.fill(results, event));
  }
  return paths;
}

std::unique_ptr<PacketWriter> CopyPlan::make_writer(const std::string& stream, bool is_live) const {
  Retention retention(pattern_, stream, settings_, is_live);
  if (makes_clips()) {
    return std::make_unique<ClipWriter>(std::move(retention), pattern_.of_stream(stream),
                                        in_nanoseconds(settings_.before), in_nanoseconds(settings_.after));
  }
  return std::make_unique<SegmentWriter>(std::move(retention), pattern_.of_stream(stream),
                                         in_nanoseconds(settings_.segment));
}

}  // namespace ocellus
