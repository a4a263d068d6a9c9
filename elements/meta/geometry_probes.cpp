#include "elements/meta/geometry_probes.hpp"

#include <memory>
#include <mutex>
#include <vector>

#include "elements/meta/element_follower.hpp"
#include "elements/support/errors.hpp"
#include "ocellus/meta.hpp"

namespace ocellus {
namespace {

using SharedFollower = std::shared_ptr<ElementFollower>;

struct PadWatch {
  bool is_ours = false;
  /// Null if the pad's element has no effect on results.
  SharedFollower follower;
};

GQuark watch_quark() {
  static const GQuark quark = g_quark_from_static_string("ocellus-geometry");
  return quark;
}

std::vector<Ref<GstPad>> collect_pads(GstIterator* iterator) {
  std::vector<Ref<GstPad>> pads;
  if (iterator == nullptr) return pads;
  const auto add = [](const GValue* pad, gpointer list) {
    static_cast<std::vector<Ref<GstPad>>*>(list)->emplace_back(GST_PAD(g_value_dup_object(pad)));
  };
  while (gst_iterator_foreach(iterator, add, &pads) == GST_ITERATOR_RESYNC) {
    pads.clear();
    gst_iterator_resync(iterator);
  }
  gst_iterator_free(iterator);
  return pads;
}

/// The pads that come next in one direction: across a link, or else across an element or a ghost pad.
std::vector<Ref<GstPad>> next_pads(GstPad* pad, bool downstream) {
  if (GST_PAD_IS_SRC(pad) != downstream) return collect_pads(gst_pad_iterate_internal_links(pad));
  std::vector<Ref<GstPad>> pads;
  if (GstPad* const peer = gst_pad_get_peer(pad)) pads.emplace_back(peer);
  return pads;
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

void watch_pad(GstPad* pad);

GstPadProbeReturn on_watched_buffer(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  const PadWatch& watch = *static_cast<const PadWatch*>(data);
  const bool is_sink = GST_PAD_IS_SINK(pad);
  if (const Ref<GstElement> element(watch.follower || watch.is_ours ? gst_pad_get_parent_element(pad)
                                                                    : nullptr);
      element) {
    GstBuffer* const buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    const bool followed = guarded(element.get(), [&] {
      if (watch.is_ours) {
        if (is_sink && find_results(buffer) != nullptr) post_geometry_warning(element.get(), buffer);
      } else if (is_sink) {
        watch.follower->note_input(pad, buffer);
      } else {
        info->data = watch.follower->follow_output(pad, Ref<GstBuffer>(buffer)).release();
      }
    });
    if (!followed && !is_sink) {
      // The exception has released the buffer.
      GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
      return GST_PAD_PROBE_HANDLED;
    }
  }
  if (find_results(GST_PAD_PROBE_INFO_BUFFER(info)) != nullptr) {
    for (const Ref<GstPad>& next : next_pads(pad, true)) watch_pad(next.get());
  }
  return GST_PAD_PROBE_OK;
}

bool is_watched(GstPad* pad) { return g_object_get_qdata(G_OBJECT(pad), watch_quark()) != nullptr; }

void watch_pad(GstPad* pad) {
  if (is_watched(pad)) return;
  // Several streams may reach one element at once.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (is_watched(pad)) return;
  const Ref<GstElement> element(gst_pad_get_parent_element(pad));
  const ElementKind kind = element ? kind_of(element.get()) : ElementKind::carrier;
  auto watch = std::make_unique<PadWatch>(PadWatch{.is_ours = kind == ElementKind::ocellus});
  if (!watch->is_ours && kind != ElementKind::carrier) watch->follower = follower_of(element.get(), kind);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_watched_buffer, watch.release(),
                    [](gpointer owner) { delete static_cast<PadWatch*>(owner); });
  g_object_set_qdata(G_OBJECT(pad), watch_quark(), pad);
}

/// Attaches empty results, so that the moves before the first element that fills them in are followed too.
GstPadProbeReturn start_picture(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  edit_results(GST_PAD_PROBE_INFO_BUFFER(info));
  return GST_PAD_PROBE_OK;
}

/// Adds probes upstream, as far as another of our elements, which has added those before it. An ocellussrc's
/// frame is the source's picture, unless an unknown element, such as a mixer, lies on the way. `is_followed`
/// is false beyond such an element.
void watch_upstream_of(GstPad* pad, bool is_followed) {
  for (const Ref<GstPad>& earlier : next_pads(pad, false)) {
    if (is_watched(earlier.get())) continue;
    const Ref<GstElement> element(gst_pad_get_parent_element(earlier.get()));
    const ElementKind kind = element ? kind_of(element.get()) : ElementKind::carrier;
    if (is_followed && element && kind_name(element.get()) == "ocellussrc")
      gst_pad_add_probe(earlier.get(), GST_PAD_PROBE_TYPE_BUFFER, start_picture, nullptr, nullptr);
    watch_pad(earlier.get());
    if (kind != ElementKind::ocellus)
      watch_upstream_of(earlier.get(), is_followed && kind != ElementKind::unknown);
  }
}

}  // namespace

bool is_geometry_probe(GstPadProbeCallback callback) {
  return callback == on_watched_buffer || callback == start_picture;
}

void follow_geometry_around(GstElement* element) {
  for (const Ref<GstPad>& pad : collect_pads(gst_element_iterate_pads(element))) {
    watch_pad(pad.get());
    if (GST_PAD_IS_SINK(pad.get())) watch_upstream_of(pad.get(), true);
  }
}

}  // namespace ocellus
