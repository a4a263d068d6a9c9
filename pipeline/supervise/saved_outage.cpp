#include "pipeline/supervise/saved_outage.hpp"

#include <utility>

#include "elements/meta/camera_events.hpp"

namespace ocellus::pipeline {

SavedOutage::SavedOutage(const Source& source, std::string kind, GstElement* element)
    : state_({source.keeps_state ? source.state_folder : "", source.name}, std::move(kind), element) {}

bool SavedOutage::was_down() {
  state_.restore(
      {.capture_time = 0, .run = "live"},
      [&](const std::string& /*name*/, const std::string& text) { was_down_ = text == camera_down_type; });
  return was_down_;
}

void SavedOutage::note(bool is_down) {
  was_down_ = false;
  if (state_.is_kept()) state_.save("last event", is_down ? camera_down_type : camera_up_type);
}

}  // namespace ocellus::pipeline
