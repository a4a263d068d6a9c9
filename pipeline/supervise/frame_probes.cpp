#include "pipeline/supervise/frame_probes.hpp"

#include <algorithm>
#include <type_traits>

#include "elements/meta/stream.hpp"
#include "elements/support/errors.hpp"
#include "ocellus/meta.hpp"

namespace ocellus::pipeline {

template <auto on_data, class Data>
void FrameProbes::watch(GstPad* pad) {
  using Owner = std::shared_ptr<FrameProbes>;
  const auto probe = [](GstPad* at, GstPadProbeInfo* info, gpointer owner) {
    FrameProbes& self = **static_cast<Owner*>(owner);
    guarded(GST_PAD_PARENT(at), [&] { (self.*on_data)(at, static_cast<Data*>(info->data)); });
    return GST_PAD_PROBE_OK;
  };
  constexpr GstPadProbeType type =
      std::is_same_v<Data, GstBuffer> ? GST_PAD_PROBE_TYPE_BUFFER : GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
  gst_pad_add_probe(pad, type, probe, new Owner(shared_from_this()),
                    [](gpointer owner) { delete static_cast<Owner*>(owner); });
}

void FrameProbes::attach_counters(const PipelineParts& parts, bool counts_gaps) {
  counts_gaps_ = counts_gaps;
  watch<&FrameProbes::on_decoded>(parts.decoded);
  watch<&FrameProbes::on_analysed>(parts.analysed);
}

void FrameProbes::attach_outputs(const PipelineParts& parts) {
  watch<&FrameProbes::hand_off>(parts.analysed);
  watch<&FrameProbes::hand_off_event, GstEvent>(parts.analysed);
}

void FrameProbes::detach() {
  const std::scoped_lock lock(mutex_);
  is_detached_ = true;
}

std::int64_t FrameProbes::inside_steps() const {
  return std::clamp<std::int64_t>(first_frame_ + decoded_ - next_to_leave_, 0, decoded_);
}

void FrameProbes::on_decoded(GstPad* /*pad*/, GstBuffer* buffer) {
  if (counts_gaps_) gaps_ = static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)) - decoded_;
  ++decoded_;
}

void FrameProbes::on_analysed(GstPad* pad, GstBuffer* buffer) {
  const Ref<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  std::optional<double> position;
  if (const auto start = segment != nullptr ? stream_time(*segment, buffer) : std::nullopt) {
    const GstClockTime length = GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0;
    position = static_cast<double>(*start + length) / GST_SECOND;
  }
  const std::scoped_lock lock(mutex_);
  if (is_detached_) return;
  status_.note_frame(position);
  const FrameResults* const results = find_results(buffer);
  next_to_leave_ = results != nullptr && results->frame >= 0 ? results->frame + 1 : next_to_leave_ + 1;
}

void FrameProbes::hand_off(GstPad* pad, GstBuffer* buffer) {
  const Ref<GstSample> sample = sample_at(pad, buffer);
  const std::scoped_lock lock(mutex_);
  if (is_detached_) return;
  outputs_.push(sample.get());
  ++analysed_;
}

void FrameProbes::hand_off_event(GstPad* /*pad*/, GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_CUSTOM_DOWNSTREAM) return;
  const std::scoped_lock lock(mutex_);
  if (!is_detached_) outputs_.push_event(event);
}

}  // namespace ocellus::pipeline
