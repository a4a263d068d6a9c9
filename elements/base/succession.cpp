#include "elements/base/succession.hpp"

#include <algorithm>

#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

constexpr const char* succession_slot_key = "ocellus-succession-slot";
constexpr const char* replacement_flag_key = "ocellus-replacement-flag";

template <class T>
void attach_shared(GstElement* element, const char* key, std::shared_ptr<T> value) {
  g_object_set_data_full(G_OBJECT(element), key, new std::shared_ptr<T>(std::move(value)),
                         [](gpointer owner) { delete static_cast<std::shared_ptr<T>*>(owner); });
}

template <class T>
std::shared_ptr<T> attached_to(GstElement* element, const char* key) {
  const auto* const owner = static_cast<const std::shared_ptr<T>*>(g_object_get_data(G_OBJECT(element), key));
  return owner != nullptr ? *owner : nullptr;
}

}  // namespace

void Succession::give_slot(GstElement* element, std::shared_ptr<Slot> slot) {
  attach_shared(element, succession_slot_key, std::move(slot));
}

Succession::Succession(GstElement* element) : slot_(attached_to<Slot>(element, succession_slot_key)) {}

std::any Succession::follow(const FrameResults& frame, FrameStep& step) {
  // Only a live stream's frames have a `run`.
  if (!slot_ || frame.run.empty() || !frame.capture_time) return {};
  std::any left;
  if (!std::exchange(has_started_, true)) left = std::exchange(slot_->state, {});
  if (left.has_value()) {
    // Timestamps start again in the new pipeline, so only the capture times tell how long the gap was.
    constexpr double outage_frames = 10;
    const double gap = static_cast<double>(*frame.capture_time - slot_->time) / GST_SECOND;
    step = {.seconds = gap > 0 ? gap : step.seconds,
            .follows_outage = gap > outage_frames * std::max(step.seconds, slot_->step_seconds)};
  }
  slot_->time = *frame.capture_time;
  if (!step.follows_outage) slot_->step_seconds = step.seconds;
  return left;
}

void give_replacement_flag(GstElement* bin, ReplacementFlag flag) {
  attach_shared(bin, replacement_flag_key, std::move(flag));
}

bool is_being_replaced(GstElement* element) {
  const Ref<GstElement> bin(GST_ELEMENT(gst_element_get_parent(element)));
  const ReplacementFlag flag =
      bin ? attached_to<std::atomic<bool>>(bin.get(), replacement_flag_key) : nullptr;
  return flag && *flag;
}

}  // namespace ocellus
