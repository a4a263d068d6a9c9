#include "elements/redact/upstream.hpp"

#include <algorithm>
#include <array>

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Returns the next sink pad upstream, across an element or a bin's ghost pad. Returns null at a source.
Ref<GstPad> sink_pad_before(GstPad* sink) {
  const Ref<GstPad> source(gst_pad_get_peer(sink));
  return Ref<GstPad>(source ? gst_pad_get_single_internal_link(source.get()) : nullptr);
}

bool moves_pixels(GstElement* element) {
  constexpr std::array kinds{"GstVideoFlip", "GstVideoCrop", "GstVideoBox", "GstGLVideoFlip",
                             "GstGeometricTransform"};
  return std::ranges::any_of(
      kinds, [&](const char* kind) { return g_type_is_a(G_OBJECT_TYPE(element), g_type_from_name(kind)); });
}

std::string factory_name(GstElement* element) {
  GstElementFactory* const factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

/// True for an ocellusimport that reads metas. A detector further upstream may have produced them before a
/// transform, so the search must continue past it.
bool imports_metas(GstElement* element) {
  if (factory_name(element) != "ocellusimport") return false;
  g_autofree gchar* file = nullptr;
  g_object_get(element, "file", &file, nullptr);
  return file == nullptr || *file == '\0';
}

}  // namespace

void check_no_transform_since_detection(GstElement* element) {
  std::string transform;
  for (Ref<GstPad> pad(gst_element_get_static_pad(element, "sink")); pad; pad = sink_pad_before(pad.get())) {
    const Ref<GstElement> upstream(gst_pad_get_parent_element(pad.get()));
    if (!upstream) continue;
    const std::string name = factory_name(upstream.get());
    if (moves_pixels(upstream.get())) transform = name;
    if (name != "ocellusdetect" && name != "ocelluspreprocess" && name != "ocellusimport") continue;
    check(transform.empty(),
          "{0} moves the pixels but not what {1} found in them; put {0} before that or after this", transform,
          name);
    if (!imports_metas(upstream.get())) return;
  }
}

}  // namespace ocellus
