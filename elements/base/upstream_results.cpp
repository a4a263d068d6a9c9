#include "elements/base/upstream_results.hpp"

#include <algorithm>
#include <set>

#include "elements/base/instance.hpp"
#include "elements/meta/geometry_probes.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

GQuark available_quark() { return g_quark_from_static_string("ocellus-available"); }

/// True for a GstBin or a GstPipeline itself, and false for a subclass such as decodebin.
bool is_plain_bin(GstElement* element) {
  return G_OBJECT_TYPE(element) == GST_TYPE_BIN || G_OBJECT_TYPE(element) == GST_TYPE_PIPELINE;
}

bool hands_frames_to_application(GstElement* element) {
  const guint signal = g_signal_lookup("handoff", G_OBJECT_TYPE(element));
  return signal != 0 && g_signal_has_handler_pending(element, signal, 0, TRUE) != FALSE;
}

/// Judges the element alone, and not its children.
bool adds_no_results(GstElement* element) {
  static const std::set<std::string> modules{"gstreamer",       "gst-plugins-base", "gst-plugins-good",
                                             "gst-plugins-bad", "gst-plugins-ugly", "gst-libav"};
  // These plugins bring in buffers from the application or from another pipeline.
  static const std::set<std::string> bridges{"app", "inter", "proxy"};
  if (is_plain_bin(element)) return true;
  GstElementFactory* const factory = gst_element_get_factory(element);
  if (factory == nullptr || hands_frames_to_application(element)) return false;
  g_autoptr(GstPlugin) plugin = gst_plugin_feature_get_plugin(GST_PLUGIN_FEATURE(factory));
  const std::string_view role = gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS);
  return plugin != nullptr && modules.contains(gst_plugin_get_source(plugin)) &&
         !bridges.contains(gst_plugin_get_name(plugin)) && role.find("Analyzer") == std::string_view::npos;
}

/// Other probes do not count, as decodebin has one of its own. GstPad has no function for this, and keeps a
/// probe's type in the user's part of its hook's flags.
bool has_buffer_probe(GstPad* pad) {
  constexpr guint buffers = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST;
  bool found = false;
  GST_OBJECT_LOCK(pad);
  for (const GHook* hook = pad->probes.hooks; hook != nullptr; hook = hook->next) {
    found |= G_HOOK_IS_VALID(hook) && ((hook->flags >> G_HOOK_FLAG_USER_SHIFT) & buffers) != 0 &&
             !is_geometry_probe(reinterpret_cast<GstPadProbeCallback>(hook->func));
  }
  GST_OBJECT_UNLOCK(pad);
  return found;
}

std::vector<Ref<GstPad>> sink_pads_of(GstElement* element) {
  std::vector<Ref<GstPad>> pads;
  const auto add = [](GstElement* /*element*/, GstPad* pad, gpointer list) -> gboolean {
    static_cast<decltype(pads)*>(list)->emplace_back(GST_PAD(gst_object_ref(pad)));
    return TRUE;
  };
  gst_element_foreach_sink_pad(element, add, &pads);
  return pads;
}

/// Visits each element after those that feed it.
class UpstreamWalk {
 public:
  const AvailableResults& available() const { return available_; }

  void visit_pad(GstPad* sink) {
    const Ref<GstPad> source(gst_pad_get_peer(sink));
    if (!source) return;
    const Ref<GstElement> element(gst_pad_get_parent_element(source.get()));
    if (element && !is_plain_bin(element.get())) {
      visit_element(element.get());
    } else if (GST_IS_PROXY_PAD(source.get())) {
      const Ref<GstPad> other_side(GST_PAD(gst_proxy_pad_get_internal(GST_PROXY_PAD(source.get()))));
      visit_pad(other_side.get());
    } else {
      available_.open();
      if (const void* const known = g_object_get_qdata(G_OBJECT(source.get()), available_quark()))
        available_.add(*static_cast<const AvailableResults*>(known));
    }
    if (has_buffer_probe(sink) || has_buffer_probe(source.get())) available_.open();
  }

 private:
  void visit_element(GstElement* element) {
    if (!visited_.insert(element).second) return;
    for (const Ref<GstPad>& pad : sink_pads_of(element)) visit_pad(pad.get());
    const Instance* const instance = Instance::find(element);
    if (const auto contract = instance != nullptr ? instance->contract() : nullptr) {
      contract->extend(available_);
    } else if (may_add_results(element)) {
      available_.open();
    }
  }

  AvailableResults available_;
  std::set<const GstElement*> visited_;
};

}  // namespace

bool may_add_results(GstElement* element) {
  return !adds_no_results(element) ||
         !std::ranges::all_of(elements_in(element), adds_no_results, &Ref<GstElement>::get);
}

AvailableResults available_at(GstPad* sink) {
  UpstreamWalk walk;
  walk.visit_pad(sink);
  return walk.available();
}

void set_available(GstPad* source, AvailableResults available) {
  g_object_set_qdata_full(G_OBJECT(source), available_quark(), new AvailableResults(std::move(available)),
                          [](gpointer kept) { delete static_cast<AvailableResults*>(kept); });
}

}  // namespace ocellus
