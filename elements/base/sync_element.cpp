#include "elements/base/sync_element.hpp"

#include <gst/base/gstbasetransform.h>

#include "elements/base/instance.hpp"
#include "elements/meta/camera_events.hpp"
#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"
#include "models/results/events.hpp"

namespace ocellus {
namespace {

struct Running {
  std::unique_ptr<Element> object;
  Stream stream;

  SyncElement& element() const { return static_cast<SyncElement&>(*object); }
};

struct SyncBase {
  GstBaseTransform parent;
  /// Null below PAUSED.
  Running* running;
};

Running*& running(GstBaseTransform* self) { return reinterpret_cast<SyncBase*>(self)->running; }

gboolean start(GstBaseTransform* self) {
  return static_cast<gboolean>(guarded(GST_ELEMENT(self), [&] {
    running(self) = new Running{Instance::of(self).start(), Stream(GST_ELEMENT(self))};
  }));
}

gboolean stop(GstBaseTransform* self) {
  Instance::of(self).stop();
  delete running(self);
  running(self) = nullptr;
  return TRUE;
}

/// Hands the element one of our own events. Returns whether the event goes on downstream.
bool follow_custom_event(SyncElement& element, GstEvent* event) {
  if (is_report_request(event)) element.report();
  const std::optional<FrameResults> results = parse_camera_event(event);
  if (!results) return true;
  element.process_camera_event(*results);
  return element.passes(*results);
}

gboolean sink_event(GstBaseTransform* self, GstEvent* event) {
  bool passes = true;
  const auto follow = [&] {
    running(self)->stream.follow(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM)
      passes = follow_custom_event(running(self)->element(), event);
    if (GST_EVENT_TYPE(event) != GST_EVENT_EOS) return;
    Instance::of(self).check_end_of_stream();
    running(self)->element().end_of_stream();
  };
  const bool followed =
      !is_serialized(event) || running(self) == nullptr || guarded(GST_ELEMENT(self), follow);
  if (!passes) {
    gst_event_unref(event);
    return TRUE;
  }
  const auto* const parent = GST_BASE_TRANSFORM_CLASS(g_type_class_peek_static(GST_TYPE_BASE_TRANSFORM));
  return static_cast<gboolean>(parent->sink_event(self, event) != FALSE && followed);
}

GstFlowReturn transform_in_place(GstBaseTransform* self, GstBuffer* buffer) {
  bool passes = true;
  const bool done = guarded(GST_ELEMENT(self), [&] {
    Running& state = *running(self);
    Instance::of(self).apply_changes(*state.object);
    const Frame frame = state.stream.next_frame(buffer);
    Instance::of(self).check_frame(frame.results());
    state.element().process(frame);
    const auto lacks_id = [](const Event& event) { return event.id.empty(); };
    if (std::ranges::any_of(frame.results().events, lacks_id)) assign_event_ids(frame.edit_results());
    passes = state.element().passes(frame.results());
  });
  if (!done) return GST_FLOW_ERROR;
  return passes ? GST_FLOW_OK : GST_BASE_TRANSFORM_FLOW_DROPPED;
}

void initialize_sync_class(gpointer object_class, gpointer /*data*/) {
  auto* const base = GST_BASE_TRANSFORM_CLASS(object_class);
  base->start = start;
  base->stop = stop;
  base->sink_event = sink_event;
  base->transform_ip = transform_in_place;
}

}  // namespace

GType SyncElement::base_type() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_BASE_TRANSFORM, "OcellusSyncElement", sizeof(GstBaseTransformClass), initialize_sync_class,
      sizeof(SyncBase), nullptr, G_TYPE_FLAG_ABSTRACT);
  return type;
}

}  // namespace ocellus
