// The events camera-down and camera-up. They belong to no frame, so they travel between the frames as a
// custom GStreamer event, which ocellussrc sends. An element receives them in
// SyncElement::process_camera_event().
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "elements/support/refs.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr const char* camera_down_type = "camera-down";
inline constexpr const char* camera_up_type = "camera-up";

inline bool is_camera_event_type(std::string_view name) {
  return name == camera_down_type || name == camera_up_type;
}

/// The start or the end of a live source's outage.
struct CameraChange {
  bool is_down = false;
  /// In nanoseconds since the Unix epoch.
  std::int64_t time = 0;
  /// Why the camera is down, which becomes the event's label.
  std::string reason;
};

/// Returns a serialized downstream event with a new event id. `source` gives it its stream's name and time.
Ref<GstEvent> new_camera_event(GstElement* source, const CameraChange& change);
/// Returns results with a stream, a capture time and one event, whose `frame` is -1. Returns nothing for any
/// other kind of GStreamer event.
std::optional<FrameResults> parse_camera_event(GstEvent* event);

}  // namespace ocellus
