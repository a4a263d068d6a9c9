// Identifies and selects events.
#pragma once

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Gives each event that has no id a version 7 UUID (RFC 9562), for the frame's capture time or else the
/// present. The ids of one frame sort in the order of its events.
void assign_event_ids(FrameResults& results);

/// Whether one of the names is the event's type or label. An empty list selects every event.
bool is_selected(const Event& event, const std::vector<std::string>& names);
bool has_selected_event(const FrameResults& results, const std::vector<std::string>& names);
/// Removes the other events.
void keep_selected_events(FrameResults& results, const std::vector<std::string>& names);

}  // namespace ocellus
