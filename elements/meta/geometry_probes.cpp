#include "elements/meta/geometry_probes.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "elements/meta/detours.hpp"
#include "elements/meta/element_follower.hpp"
#include "elements/meta/frame_history.hpp"
#include "elements/meta/pads.hpp"
#include "elements/meta/stale_metas.hpp"
#include "elements/support/errors.hpp"
#include "ocellus/meta.hpp"

namespace ocellus {
namespace {

using SharedFollower = std::shared_ptr<ElementFollower>;

/// The state of the buffer probe on one pad.
struct PadWatch {
  ElementKind kind = ElementKind::carrier;
  /// Null if the pad's element has no effect on positions.
  SharedFollower follower;
  /// Null unless frames may be encoded or packed from here on, and so lose their metas; see detours.hpp.
  std::shared_ptr<FrameHistory> history;
  /// Whether the history is to hold results. It is decided at the first frame, when the links are made.
  std::optional<bool> keeps_results;
  ResultsRestorer restorer;
  /// True for an ocellussrc whose frames are the reference for source coordinates; see geometry.hpp.
  std::atomic<bool> starts_picture = false;
};

GQuark watch_quark() {
  static const GQuark quark = g_quark_from_static_string("ocellus-geometry");
  return quark;
}

SharedFollower follower_of(GstElement* element, ElementKind kind) {
  if (const gpointer known = g_object_get_qdata(G_OBJECT(element), watch_quark()))
    return *static_cast<SharedFollower*>(known);
  auto follower = std::make_shared<ElementFollower>(element, kind);
  g_object_set_qdata_full(G_OBJECT(element), watch_quark(), new SharedFollower(follower),
                          [](gpointer owner) { delete static_cast<SharedFollower*>(owner); });
  void (*const on_notify)(ElementFollower*) = [](ElementFollower* self) { self->note_property_change(); };
  g_signal_connect_swapped(element, "notify", G_CALLBACK(on_notify), follower.get());
  return follower;
}

/// Only our own elements warn, because it does not matter what happens to results that nothing reads.
void post_geometry_warning(GstElement* element, GstBuffer* buffer) {
  const std::shared_ptr<SharedWarning> warning = geometry_of(buffer).warning;
  if (warning && !warning->is_posted.exchange(true))
    post_warning(element, bus_code_for(ErrorKind::format), warning->text);
}

PadWatch& watch_pad(GstPad* pad);

void add_to_history(PadWatch& watch, GstPad* sink, GstBuffer* buffer) {
  const std::optional<GstVideoInfo> video = raw_video_at(sink);
  if (!video) return;
  if (!watch.keeps_results) watch.keeps_results = watch.kind == ElementKind::codec && is_unpacked_later(sink);
  watch.history->add(buffer, {video->width, video->height}, running_time_at(sink, buffer),
                     *watch.keeps_results);
}

/// Leaves `buffer` null if an exception has released it.
void follow_buffer(PadWatch& watch, GstElement* element, GstPad* pad, GstBuffer*& buffer) {
  if (watch.follower && GST_PAD_IS_SRC(pad))
    buffer = watch.follower->follow_output(pad, Ref<GstBuffer>(std::exchange(buffer, nullptr))).release();
  if (watch.starts_picture) {
    // Empty results let the moves before the first element that fills them in be followed too.
    buffer = gst_buffer_make_writable(buffer);
    edit_results(buffer);
  }
  watch.restorer.restore(pad, buffer);
  if (GST_PAD_IS_SRC(pad)) return;
  if (watch.follower) watch.follower->note_input(pad, buffer);
  const FrameResults* const results = find_results(buffer);
  // Metas that ocellusexport wrote only repeat the results.
  if (watch.history && (results == nullptr || !results->searched) && has_standard_metas(buffer))
    watch.history->note_standard_metas();
  if (results == nullptr) return;
  if (watch.history) add_to_history(watch, pad, buffer);
  if (watch.kind == ElementKind::ocellus) post_geometry_warning(element, buffer);
}

GstPadProbeReturn on_watched_buffer(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  if (const Ref<GstElement> element{gst_pad_get_parent_element(pad)}) {
    guarded(element.get(), [&] { follow_buffer(*static_cast<PadWatch*>(data), element.get(), pad, buffer); });
    info->data = buffer;
  }
  if (buffer == nullptr) {
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
    return GST_PAD_PROBE_HANDLED;
  }
  if (find_results(buffer) != nullptr) {
    for (const Ref<GstPad>& next : next_pads(pad, true)) watch_pad(next.get());
  }
  return GST_PAD_PROBE_OK;
}

std::string kind_name_at(GstPad* pad) {
  const Ref<GstElement> element(gst_pad_get_parent_element(pad));
  return element ? kind_name(element.get()) : "";
}

/// Caps come ahead of the frames, but after the links that a demuxer or a decodebin makes as it plays.
GstPadProbeReturn on_watched_event(GstPad* pad, GstPadProbeInfo* info, gpointer /*unused*/) {
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  const UpstreamPath path = trace_upstream(pad);
  for (const Detour& detour : path.detours) {
    watch_pad(detour.end.get())
        .restorer.add_start(watch_pad(detour.start.get()).history, detour.is_plain,
                            "after " + kind_name_at(detour.start.get()));
  }
  if (!path.origin) return GST_PAD_PROBE_OK;
  const bool is_source = kind_name_at(path.origin.get()) == "ocellussrc";
  // A source that is found only now may have sent frames with no results already, which is nobody's mistake.
  const bool is_late = is_source && !watch_pad(path.origin.get()).starts_picture.exchange(true);
  watch_pad(pad).restorer.expect_results(!is_source, !is_late);
  return GST_PAD_PROBE_OK;
}

void trace_on_caps(GstPad* pad) {
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_watched_event, nullptr, nullptr);
}

PadWatch* find_watch(GstPad* pad) {
  return static_cast<PadWatch*>(g_object_get_qdata(G_OBJECT(pad), watch_quark()));
}

PadWatch& watch_pad(GstPad* pad) {
  if (PadWatch* const known = find_watch(pad)) return *known;
  // Several streams may reach one element at once.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (PadWatch* const known = find_watch(pad)) return *known;
  const Ref<GstElement> element(gst_pad_get_parent_element(pad));
  auto watch = std::make_unique<PadWatch>();
  if (element) watch->kind = kind_of(element.get());
  if (watch->kind == ElementKind::ocellus) {
    if (GST_PAD_IS_SINK(pad)) trace_on_caps(pad);
  } else if (watch->kind != ElementKind::carrier) {
    if (watch->kind != ElementKind::codec) watch->follower = follower_of(element.get(), watch->kind);
    if (GST_PAD_IS_SINK(pad)) watch->history = std::make_shared<FrameHistory>();
  }
  PadWatch* const added = watch.get();
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_watched_buffer, watch.release(),
                    [](gpointer owner) { delete static_cast<PadWatch*>(owner); });
  g_object_set_qdata(G_OBJECT(pad), watch_quark(), added);
  return *added;
}

/// Adds probes upstream, as far as another of our elements, which has added those before it. An ocellussrc's
/// frame is the source's picture, unless an unknown element, such as a mixer, lies on the way. `is_followed`
/// is false beyond such an element.
void watch_upstream_of(GstPad* pad, bool is_followed) {
  for (const Ref<GstPad>& earlier : next_pads(pad, false)) {
    if (find_watch(earlier.get()) != nullptr) continue;
    const Ref<GstElement> element(gst_pad_get_parent_element(earlier.get()));
    const ElementKind kind = element ? kind_of(element.get()) : ElementKind::carrier;
    PadWatch& watch = watch_pad(earlier.get());
    if (is_followed && kind_name_at(earlier.get()) == "ocellussrc") watch.starts_picture = true;
    if (kind != ElementKind::ocellus)
      watch_upstream_of(earlier.get(), is_followed && kind != ElementKind::unknown);
  }
}

}  // namespace

bool is_geometry_probe(GstPadProbeCallback callback) { return callback == on_watched_buffer; }

void follow_geometry_around(GstElement* element) {
  for (const Ref<GstPad>& pad : collect_pads(gst_element_iterate_pads(element))) {
    watch_pad(pad.get());
    if (GST_PAD_IS_SINK(pad.get())) watch_upstream_of(pad.get(), true);
  }
}

void follow_geometry_across(GstElement* first, GstElement* last) {
  const Ref<GstPad> start(gst_element_get_static_pad(first, "sink"));
  const Ref<GstPad> end(gst_element_get_static_pad(last, "src"));
  trace_on_caps(end.get());
  if (const std::shared_ptr<FrameHistory>& history = watch_pad(start.get()).history)
    watch_pad(end.get()).restorer.add_start(history, false, "in a gst step");
}

}  // namespace ocellus
