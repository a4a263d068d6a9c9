#include "pipeline/outputs/hand_off.hpp"

#include <algorithm>
#include <utility>

#include "models/results/events.hpp"
#include "ocellus/meta.hpp"
#include "pipeline/config/outputs.hpp"

namespace ocellus::pipeline {
namespace {

/// The bound for a live source: 40 seconds of results at 25 frames a second, or five 1080p frames.
constexpr std::size_t max_live_frames = 1000;
constexpr std::size_t max_live_bytes = std::size_t{16} << 20U;
/// Frames with events may fill this multiple of the bound before one of them is dropped.
constexpr std::size_t event_allowance = 16;
/// A recording only needs enough frames in the queue to keep both threads busy.
constexpr std::size_t max_recorded_frames = 4;

bool is_set(const Output& output, const char* property) {
  return output.writer && output.writer->flag(property);
}

bool takes_only_events(const Output& output) {
  const bool by_default = output_kind(output.kind).takes_only_events && !is_set(output, "add-empty-results");
  return !output.events.empty() || (output.writer && output.writer->flag("events-only", by_default));
}

bool is_publisher(const Output& output) { return output_kind(output.kind).writes_results(); }

bool reads_pixels(const Step& step) {
  return step.kind != "track" && step.kind != "zones" && step.kind != "select";
}

/// Any step but these may find objects or events in a frame that has none yet.
bool adds_results(const Step& step) {
  return step.kind != "overlay" && step.kind != "redact" && step.kind != "select";
}

Ref<GstSample> without_pixels(GstSample* sample) {
  const Ref<GstBuffer> buffer(gst_buffer_new());
  gst_buffer_copy_into(buffer.get(), gst_sample_get_buffer(sample), GST_BUFFER_COPY_METADATA, 0, gsize(-1));
  return Ref<GstSample>(
      gst_sample_new(buffer.get(), gst_sample_get_caps(sample), gst_sample_get_segment(sample), nullptr));
}

}  // namespace

HandOff::HandOff(const Output& output)
    : events_(output.events),
      needs_pixels_(output.needs_video || !is_publisher(output) ||
                    std::ranges::any_of(output.steps, reads_pixels)),
      acts_on_events_(is_publisher(output) || takes_only_events(output)),
      needs_only_events_(takes_only_events(output) && std::ranges::none_of(output.steps, adds_results)),
      needs_empty_frames_(!is_publisher(output) || is_set(output, "add-empty-results") ||
                          std::ranges::any_of(output.steps, adds_results)) {}

bool HandOff::is_full() const { return items_.size() >= max_recorded_frames; }

void HandOff::push(GstSample* sample) {
  const FrameResults* const results = find_results(gst_sample_get_buffer(sample));
  const bool has_event = results != nullptr && has_selected_event(*results, events_);
  const bool has_results = results != nullptr && !results->empty();
  Item item{.sample = needs_pixels_ ? Ref<GstSample>(gst_sample_ref(sample)) : without_pixels(sample),
            .has_wanted_event = has_event && acts_on_events_,
            .is_needed = needs_only_events_ ? has_event : has_results || needs_empty_frames_};
  item.bytes = gst_buffer_get_size(gst_sample_get_buffer(item.sample.get()));
  bytes_ += item.bytes;
  items_.push_back(std::move(item));
  trim();
}

void HandOff::push_camera_event(GstEvent* event) {
  items_.push_back({.camera_event = Ref<GstEvent>(gst_event_ref(event)), .has_wanted_event = true});
  trim();
}

HandOff::Item HandOff::pop() {
  Item item = std::move(items_.front());
  items_.pop_front();
  bytes_ -= item.bytes;
  return item;
}

void HandOff::put_back(Item item) {
  bytes_ += item.bytes;
  items_.push_front(std::move(item));
}

void HandOff::drop_all() {
  while (!empty()) drop(pop());
}

std::int64_t HandOff::take_dropped() { return std::exchange(dropped_, 0); }

bool HandOff::exceeds_limit(std::size_t multiple) const {
  // A recording never has more frames here than this, however large they are, so it loses none.
  return items_.size() > max_recorded_frames &&
         (items_.size() > multiple * max_live_frames || bytes_ > multiple * max_live_bytes);
}

void HandOff::trim() {
  while (exceeds_limit(1)) {
    auto victim = std::ranges::find(items_, false, &Item::has_wanted_event);
    if (victim == items_.end() && !exceeds_limit(event_allowance)) return;
    if (victim == items_.end()) victim = items_.begin();
    drop(*victim);
    bytes_ -= victim->bytes;
    items_.erase(victim);
  }
}

}  // namespace ocellus::pipeline
