#include "elements/meta/detours.hpp"

#include <algorithm>
#include <set>

#include "elements/meta/element_kinds.hpp"
#include "elements/meta/pads.hpp"

namespace ocellus {
namespace {

Ref<GstPad> share(GstPad* pad) { return Ref<GstPad>(GST_PAD(gst_object_ref(pad))); }

/// A sink pad stores new caps only once everything downstream has accepted them, so this asks its peer.
bool receives_raw_video(GstPad* sink) {
  const Ref<GstPad> peer(gst_pad_get_peer(sink));
  return peer && raw_video_at(peer.get());
}

class UpstreamTrace {
 public:
  /// What lies between a pad and the start of the trace.
  struct Way {
    /// Where a detour that starts at the pad would end.
    GstPad* end;
    /// These are false once an unknown or merging element lies between the pad and `end`, and between the pad
    /// and the start of the trace, respectively.
    bool is_plain = true;
    bool is_followed = true;
  };

  UpstreamPath path;

  void visit(GstPad* pad, const Way& way) {
    if (!visited_.insert(pad).second) return;
    const std::vector<Ref<GstPad>> links = next_pads(pad, false);
    for (const Ref<GstPad>& earlier : links) {
      const Ref<GstElement> element(gst_pad_get_parent_element(earlier.get()));
      const ElementKind kind = element ? kind_of(element.get()) : ElementKind::carrier;
      if (kind == ElementKind::ocellus) {
        if (way.is_followed) path.origin = share(earlier.get());
      } else if (GST_PAD_IS_SRC(earlier.get())) {
        visit(earlier.get(), way);
      } else {
        const bool is_plain = links.size() == 1 && kind != ElementKind::unknown;
        cross(earlier.get(), pad, kind, {way.end, way.is_plain && is_plain, way.is_followed && is_plain});
      }
    }
  }

 private:
  void cross(GstPad* sink, GstPad* source, ElementKind kind, const Way& way) {
    if (kind == ElementKind::carrier || !receives_raw_video(sink)) return visit(sink, way);
    // An ElementFollower looks after an element that has raw frames on both sides.
    if (kind != ElementKind::codec && raw_video_at(source)) return visit(sink, {sink, true, way.is_followed});
    path.detours.push_back({share(sink), share(way.end), way.is_plain});
    visit(sink, way);
  }

  std::set<const GstPad*> visited_;
};

bool leads_to_unpacker(GstPad* pad, std::set<const GstPad*>& visited) {
  if (!visited.insert(pad).second) return false;
  const Ref<GstElement> element(gst_pad_get_parent_element(pad));
  return (element && unpacks(element.get())) ||
         std::ranges::any_of(next_pads(pad, true),
                             [&](const Ref<GstPad>& next) { return leads_to_unpacker(next.get(), visited); });
}

}  // namespace

UpstreamPath trace_upstream(GstPad* pad) {
  UpstreamTrace trace;
  trace.visit(pad, {pad});
  return std::move(trace.path);
}

bool is_unpacked_later(GstPad* pad) {
  std::set<const GstPad*> visited;
  return leads_to_unpacker(pad, visited);
}

}  // namespace ocellus
